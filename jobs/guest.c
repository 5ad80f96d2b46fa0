#include "jobs/guest.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/files.h"
#include "base/list.h"
#include "jobs/file_glob.h"
#include "jobs/linkage.h"

enum {
    LINK_LIMIT = 40,
    LIBRARY_LIMIT = 256,
};

/* The innermost mount that holds PATH. */
static const Mount *find_mount(const Job *job, const char *path)
{
    const Mount *best = NULL;
    each_in (const Mount, mount, job->mounts)
        if (files_is_within(path, mount->guest) &&
            (!best || strlen(mount->guest) > strlen(best->guest)))
            best = mount;
    return best;
}

static bool leads_to_mount(const Job *job, const char *path)
{
    each_in (const Mount, mount, job->mounts)
        if (files_is_within(mount->guest, path))
            return true;
    return false;
}

/* PATH has no links in it. */
static char *locate(const Job *job, const char *path)
{
    const Mount *mount = find_mount(job, path);
    if (mount)
        return g_strconcat(mount->host, path + strlen(mount->guest), NULL);
    return job->image.host ? g_build_filename(job->image.host, path, NULL) : NULL;
}

/* The guest's PATH with its links followed, as far as they can be. */
static char *follow_links(const Job *job, const char *path)
{
    g_autofree char *rest = g_strdup(path);
    char *done = g_strdup("/");
    int links = 0;

    for (const char *at = rest; *(at += strspn(at, "/"));) {
        g_autofree char *name = g_strndup(at, strcspn(at, "/"));
        char *next = g_canonicalize_filename(name, done);
        g_autofree char *host = leads_to_mount(job, next) ? NULL : locate(job, next);
        g_autofree char *target = host && links < LINK_LIMIT ? g_file_read_link(host, NULL) : NULL;
        at += strlen(name);
        if (target) {
            g_autofree char *followed = g_steal_pointer(&rest);
            at = rest = g_strconcat(target, at, NULL);
            g_free(next);
            next = g_strdup(*target == '/' ? "/" : done);
            links++;
        }
        g_free(done);
        done = next;
    }
    return done;
}

char *guest_to_host(const Job *job, const char *path)
{
    g_autofree char *plain = follow_links(job, path);
    g_autofree char *host = locate(job, plain);
    return host && g_file_test(host, G_FILE_TEST_EXISTS) ? g_steal_pointer(&host) : NULL;
}

static char *try_program(const Job *job, const char *folder, const char *name)
{
    g_autofree char *base = g_canonicalize_filename(folder, job->folder);
    g_autofree char *path = g_canonicalize_filename(name, base);
    g_autofree char *host = guest_to_host(job, path);
    return host && g_file_test(host, G_FILE_TEST_IS_REGULAR) ? g_steal_pointer(&path) : NULL;
}

char *guest_find_program(const Job *job, const char *name)
{
    const char *search = strchr(name, '/') ? "" : g_environ_getenv(job->env, "PATH") ?: GUEST_PATH;
    g_auto(GStrv) folders = g_strsplit(search, ":", -1);
    for (char **folder = folders; *folder; folder++) {
        char *path = try_program(job, *folder, name);
        if (path)
            return path;
    }
    return try_program(job, ".", name);
}

bool guest_is_system_path(const char *path)
{
    static const char *const folders[] = {
        "/bin",      "/sbin",    "/lib",       "/lib32",     "/lib64",       "/usr/bin",
        "/usr/sbin", "/usr/lib", "/usr/lib32", "/usr/lib64", "/usr/libexec", "/usr/share",
        "/etc",      "/proc",    "/sys",       "/dev",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(folders); i++)
        if (files_is_within(path, folders[i]))
            return true;
    return false;
}

/* A folder that holds far more than any one test needs: /tmp, /opt, a home. */
static bool is_too_wide(const char *path)
{
    return g_file_test(path, G_FILE_TEST_IS_DIR) &&
           (!strchr(path + 1, '/') || files_is_within(g_get_home_dir(), path) ||
            g_str_equal(path, "/var/tmp"));
}

static bool is_on_host_root(const Job *job)
{
    return g_strcmp0(job->image.host, "/") == 0;
}

/* The host's root has every file, but a guest sees only its system folders unless told. */
static bool is_in_image(const Job *job, const char *path)
{
    if (!job->image.host || is_on_host_root(job))
        return false;
    g_autofree char *host = guest_to_host(job, path);
    return host != NULL;
}

/* Where PATH leads after following the links in mounts; NULL if that is mounted already. */
static char *find_unmounted(const Job *job, const char *path)
{
    g_autofree char *place = follow_links(&(Job){.mounts = job->mounts}, path);
    return find_mount(job, place) || g_str_equal(place, "/") ? NULL : g_steal_pointer(&place);
}

void guest_mount(Job *job, const char *path)
{
    g_autofree char *unmounted = find_unmounted(job, path);
    if (unmounted)
        job_add_mount(job, unmounted);
}

void guest_expose(Job *job, const char *path)
{
    if (!g_file_test(path, G_FILE_TEST_IS_REGULAR | G_FILE_TEST_IS_DIR))
        return;
    g_autofree char *unmounted = find_unmounted(job, path);
    if (unmounted && !guest_is_system_path(unmounted) && !is_too_wide(unmounted) &&
        !is_in_image(job, unmounted))
        job_add_mount(job, unmounted);
}

/* Mounts FOLDER or, if is_too_wide() forbids that, only the libraries in it. */
static void expose_library_folder(Job *job, const char *folder)
{
    guest_expose(job, folder);
    if (find_mount(job, folder) || guest_is_system_path(folder))
        return;
    g_autoptr(GPtrArray) libraries = file_glob(folder, "*.so*");
    each_in (const char, library, libraries) {
        g_autofree char *path = g_build_filename(folder, library, NULL);
        guest_expose(job, path);
    }
}

/* .farm holds checkouts, which move on to other commits: a build must not load from there. */
static bool may_hold_libraries(const char *folder)
{
    g_autofree char *real = realpath(folder, NULL);
    return real && !guest_is_system_path(real) && !strstr(real, "/.farm/");
}

/* Exposes FOLDERS, and adds to FILES those of NAMES that are in them. */
static void expose_search_path(Job *job, GStrv folders, GStrv names, GPtrArray *files)
{
    for (; *folders; folders++) {
        g_autofree char *folder = g_canonicalize_filename(*folders, job->folder);
        if (!may_hold_libraries(folder))
            continue;
        expose_library_folder(job, folder);
        for (char **name = names; *name; name++) {
            g_autofree char *path = g_canonicalize_filename(*name, folder);
            if (g_file_test(path, G_FILE_TEST_IS_REGULAR) &&
                !g_ptr_array_find_with_equal_func(files, path, g_str_equal, NULL))
                g_ptr_array_add(files, g_steal_pointer(&path));
        }
    }
}

static const char *library_path(const Job *job)
{
    static const char name[] = "LD_LIBRARY_PATH";
    bool passed = job->pass_env && g_strv_contains((const char *const *)job->pass_env, name);
    return g_environ_getenv(job->env, name) ?: passed ? g_getenv(name) : NULL;
}

/* The folders where the loader will look for PROGRAM's libraries, and for theirs. */
static void expose_libraries(Job *job, const char *program)
{
    g_auto(GStrv) named = g_strsplit(library_path(job) ?: "", ":", -1);
    g_autoptr(GPtrArray) files = list_new(g_free);
    g_ptr_array_add(files, g_strdup(program));
    for (guint i = 0; i < MIN(files->len, LIBRARY_LIMIT); i++) {
        g_auto(Linkage) linkage = linkage_read(files->pdata[i]);
        expose_search_path(job, named, linkage.needed, files);
        expose_search_path(job, linkage.folders, linkage.needed, files);
    }
}

static void expose_with_neighbours(Job *job, const char *program)
{
    g_autofree char *folder = g_path_get_dirname(program);
    if (guest_is_system_path(program) || (!find_mount(job, program) && is_in_image(job, program)))
        return;
    expose_library_folder(job, folder);
    if (g_str_has_suffix(folder, "/bin")) {
        g_autofree char *libraries = g_canonicalize_filename("../lib", folder);
        guest_expose(job, libraries);
    }
    guest_expose(job, program);
}

void guest_expose_program(Job *job, const char *path)
{
    g_autofree char *real = realpath(path, NULL);
    if (!real || !g_file_test(real, G_FILE_TEST_IS_REGULAR) ||
        (guest_is_system_path(path) && !is_on_host_root(job)))
        return;
    expose_with_neighbours(job, real);
    if (!g_str_equal(real, path))
        expose_with_neighbours(job, path);
    expose_libraries(job, real);
}

GStrv guest_read_interpreter(const char *path)
{
    char line[256] = "";
    g_auto(Fd) fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0 || read(fd, line, sizeof line - 1) < 0 || !g_str_has_prefix(line, "#!"))
        return NULL;
    line[strcspn(line, "\n")] = '\0';

    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    char *rest = NULL;
    for (char *word = strtok_r(line + 2, " \t", &rest); word; word = strtok_r(NULL, " \t", &rest))
        g_strv_builder_add(words, word);
    return g_strv_builder_end(words);
}
