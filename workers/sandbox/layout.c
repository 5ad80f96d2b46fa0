#include "workers/sandbox/layout.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/files.h"
#include "base/list.h"
#include "workers/sandbox/host_features.h"

#define NOTES_FOLDER "/.farm-notes"
/* What may stand beside a path in an argument or a variable. */
#define SEPARATORS "=:,; \t\n'\""

enum {
    MOST_SUBFOLDERS = 2000 /* Searched for other farms' .farm folders, to hide them. */
};

/* The innermost mount that holds PATH, other than EXCEPT. */
static const Mount *mount_holding(const Job *job, const char *path, const Mount *except)
{
    const Mount *best = NULL;
    each_in (const Mount, mount, job->mounts) {
        if (mount != except && files_is_within(path, mount->guest) &&
            (!best || strlen(mount->guest) > strlen(best->guest)))
            best = mount;
    }
    return best;
}

static char *host_path(const Job *job, const char *path)
{
    const Mount *mount = mount_holding(job, path, NULL);
    return mount ? g_build_filename(mount->host, path + strlen(mount->guest), NULL)
                 : g_build_filename(job->image.host, path, NULL);
}

/* Whether an outer mount already shows the same file in the same place, or stands in for one that
 * has been deleted. */
static bool is_shown_already(const Job *job, const Mount *mount)
{
    const Mount *outer = mount_holding(job, mount->guest, mount);
    if (!outer || strstr(mount->guest + strlen(outer->guest), "/.farm"))
        return false;
    g_autofree char *real = realpath(mount->host, NULL);
    g_autofree char *start = realpath(outer->host, NULL);
    g_autofree char *through =
        start ? g_build_filename(start, mount->guest + strlen(outer->guest), NULL) : NULL;
    return !real || g_strcmp0(real, through) == 0;
}

/* Whether HOST has an owner or group that the sandbox cannot map, which for an ordinary user is any
 * but their own. An overlay cannot change such a file, unless it is the overlay's top folder. */
static bool is_foreign(const char *host, struct stat *status)
{
    return geteuid() != 0 && stat(host, status) == 0 &&
           (status->st_uid != geteuid() || status->st_gid != getegid());
}

/* A folder that belongs to someone else but that the user can write to probably holds other
 * people's files, so it is copied. A sticky folder such as /tmp is the exception. */
static void show_writable(AgentPlan *plan, const char *host, const char *guest)
{
    struct stat status;
    bool shared =
        is_foreign(host, &status) && !(status.st_mode & S_ISVTX) && access(host, W_OK) == 0;
    agent_plan_add(plan, shared ? LAYER_COPIED : LAYER_WRITABLE, host, guest);
}

/* The job's folder must be writable, whoever owns it. */
static void show_folder(AgentPlan *plan, const Job *job)
{
    const Mount *mount = mount_holding(job, job->folder, NULL);
    g_autofree char *host = host_path(job, job->folder);
    struct stat status;
    if (!mount && !g_str_equal(job->folder, "/"))
        agent_plan_add(plan, LAYER_WRITABLE, NULL, job->folder);
    else if (mount && !g_str_equal(job->folder, mount->guest) && is_foreign(host, &status))
        show_writable(plan, host, job->folder);
}

static void hide(AgentPlan *plan, const char *path)
{
    each_in (const PlannedLayer, layer, plan->layers) {
        if (layer->kind == LAYER_HIDDEN && g_str_equal(layer->guest, path))
            return;
    }
    agent_plan_add(plan, LAYER_HIDDEN, NULL, path);
}

static void hide_state_in(AgentPlan *plan, const Job *job, const char *folder)
{
    g_autofree char *state = g_build_filename(folder, ".farm", NULL);
    g_autofree char *host = host_path(job, state);
    if (access(host, F_OK) == 0)
        hide(plan, state);
}

static void hide_state_above(AgentPlan *plan, const Job *job, const char *path)
{
    g_autofree char *folder = g_strdup(path);
    for (char *end = folder + strlen(folder); end; end = strrchr(folder, '/')) {
        *end = '\0';
        hide_state_in(plan, job, *folder ? folder : "/");
    }
}

static void hide_state_below(AgentPlan *plan, const Job *job, const Mount *mount)
{
    g_autoptr(GDir) entries = g_dir_open(mount->host, 0, NULL);
    const char *name = NULL;
    for (int i = 0; entries && i < MOST_SUBFOLDERS && (name = g_dir_read_name(entries)); i++) {
        g_autofree char *folder = g_build_filename(mount->guest, name, NULL);
        hide_state_in(plan, job, folder);
    }
}

static void hide_private_folders(AgentPlan *plan, const Job *job)
{
    const char *const folders[] = {"/home", "/root", "/run", "/var/tmp", g_get_home_dir()};
    for (size_t i = 0; i < G_N_ELEMENTS(folders); i++) {
        g_autofree char *folder = realpath(folders[i], NULL);
        if (folder && !g_str_equal(folder, "/") && !mount_holding(job, folder, NULL))
            hide(plan, folder);
    }
}

/* Sorts a folder before its contents, and at one path the layer that hides before the layer that
 * shows. */
static int compare_layers(const void *a, const void *b)
{
    const PlannedLayer *left = *(PlannedLayer *const *)a;
    const PlannedLayer *right = *(PlannedLayer *const *)b;
    return strcmp(left->guest, right->guest)
               ?: (right->kind == LAYER_HIDDEN) - (left->kind == LAYER_HIDDEN);
}

void layout_confined(AgentPlan *plan, const Job *job, const char *scratch)
{
    bool on_host = g_str_equal(job->image.host, "/");
    agent_plan_set(plan, SETUP_IMAGE, job->image.host);
    agent_plan_set(plan, SETUP_FOLDER, job->folder);
    agent_plan_set(plan, SETUP_NOTES, NOTES_FOLDER);
    /* The name that the image's /etc/hosts knows. */
    agent_plan_set(plan, SETUP_HOSTNAME, on_host ? "" : "farm");
    agent_plan_add(plan, LAYER_EMPTY, NULL, NOTES_FOLDER);

    each_in (const Mount, mount, job->mounts) {
        if (g_str_equal(mount->guest, "/") || is_shown_already(job, mount))
            continue;
        show_writable(plan, mount->host, mount->guest);
        hide_state_above(plan, job, mount->guest);
        hide_state_below(plan, job, mount);
    }
    show_folder(plan, job);
    hide_state_above(plan, job, job->folder);
    hide_state_above(plan, job, scratch);
    if (on_host)
        hide_private_folders(plan, job);

    const char *cores = host_features_get()->core_folder;
    if (job->engine == ENGINE_NATIVE && cores && !g_str_equal(cores, "/") &&
        !mount_holding(job, cores, NULL))
        agent_plan_add(plan, LAYER_EMPTY, NULL, cores);
    g_ptr_array_sort(plan->layers, compare_layers);
}

/* Whether MOUNT stands in place of other files of an outer mount, as a commit's files stand in
 * place of a checkout. */
static bool replaces_files(const Job *job, const Mount *mount)
{
    const Mount *outer = mount_holding(job, mount->guest, mount);
    const char *rest = outer ? mount->guest + strlen(outer->guest) : NULL;
    if (!outer || strstr(rest, "/.farm") || is_shown_already(job, mount))
        return false;
    g_autofree char *beneath = g_build_filename(outer->host, rest, NULL);
    g_auto(GStrv) names = files_list(beneath, NULL);
    return !names || *names;
}

static void copy_mount(AgentPlan *plan, const Mount *mount)
{
    g_autofree char *parent = g_path_get_dirname(mount->guest);
    bool is_folder = g_file_test(mount->host, G_FILE_TEST_IS_DIR);
    agent_plan_add(plan, LAYER_EMPTY, NULL, is_folder ? mount->guest : parent);
    agent_plan_add(plan, LAYER_WRITABLE, mount->host, mount->guest);
}

void layout_unconfined(AgentPlan *plan, const Job *job, const char *view)
{
    g_autofree char *folder = g_build_filename(view, job->folder, NULL);
    g_autofree char *notes = g_build_filename(view, NOTES_FOLDER, NULL);
    agent_plan_set(plan, SETUP_IMAGE, job->image.host);
    agent_plan_set(plan, SETUP_VIEW, view);
    agent_plan_set(plan, SETUP_FOLDER, folder);
    agent_plan_set(plan, SETUP_NOTES, notes);
    agent_plan_add(plan, LAYER_EMPTY, NULL, NOTES_FOLDER);
    agent_plan_add(plan, LAYER_EMPTY, NULL, "/tmp");
    agent_plan_add(plan, LAYER_EMPTY, NULL, job->folder);

    /* The first copy of a file is the one that stays. */
    each_in (const Mount, mount, job->mounts)
        if (replaces_files(job, mount))
            copy_mount(plan, mount);

    /* The job's own folder goes next, since there is a limit on how much is copied. */
    g_autofree char *source = host_path(job, job->folder);
    if (mount_holding(job, job->folder, NULL) && g_file_test(source, G_FILE_TEST_IS_DIR))
        agent_plan_add(plan, LAYER_WRITABLE, source, job->folder);
    each_in (const Mount, mount, job->mounts)
        if (!replaces_files(job, mount))
            copy_mount(plan, mount);
}

static bool starts_with_path(const char *text, const char *path)
{
    size_t size = strlen(path);
    return !strncmp(text, path, size) && (text[size] == '/' || strchr(SEPARATORS, text[size]));
}

static bool starts_with_own_path(const char *text, const Job *job)
{
    each_in (const Mount, mount, job->mounts) {
        if (starts_with_path(text, mount->guest))
            return true;
    }
    return g_str_equal(text, "/tmp");
}

void layout_redirect(GStrv words, const Job *job, const char *view)
{
    for (; *words; words++) {
        g_autofree char *word = *words;
        GString *changed = g_string_new(NULL);
        for (const char *at = word; *at; at++) {
            if (*at == '/' && (at == word || strchr(SEPARATORS, at[-1])) &&
                starts_with_own_path(at, job))
                g_string_append(changed, view);
            g_string_append_c(changed, *at);
        }
        *words = g_string_free(changed, FALSE);
    }
}
