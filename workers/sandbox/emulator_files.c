#include "workers/sandbox/emulator_files.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "base/list.h"
#include "base/paths.h"
#include "images/data/qemu/warm.h"
#include "workers/launcher/settings.h"
#include "workers/sandbox/emulator_set.h"
#include "workers/sandbox/host_features.h"

#define EMULATOR_FOLDER "/.farm-kit"
#define LAUNCHER_PROGRAM "workers/launcher/farm-launcher"

struct EmulatorFiles {
    char *board_path;  /* NULL unless the emulator is our own. */
    StallBoard *board; /* Made for the first run with stalls. */

    Translations *translations; /* NULL if there are no warm starts. */
    char *report_path;
    Fd report; /* Opened for the first run that reports. */

    Fd settings;
    LaunchMode mode;
};

typedef struct {
    const EmulatorSet *set;
    AgentPlan *plan;
    const char *scratch;
    LaunchSettings settings;
} FilesBuilder;

/* Adds the host's file to the folder as NAME, and gives the path at which a run finds it. */
static char *add_file(FilesBuilder *builder, LayerKind kind, const char *host, const char *name)
{
    char *guest = g_build_filename(EMULATOR_FOLDER, name, NULL);
    agent_plan_add(builder->plan, kind, host, guest);
    if (builder->plan->setup.confined)
        return guest;
    g_free(guest);
    return g_strdup(host);
}

/* Takes TEXT. */
static bool set_text(char *field, size_t size, char *text, GError **error)
{
    g_autofree char *taken = text;
    return text && (g_strlcpy(field, text, size) < size ||
                    error_fail(error, "'%.60s...' is longer than %zu bytes", text, size - 1));
}
#define SET_TEXT(field, text, error) set_text(field, sizeof(field), text, error)

static char *add_program(FilesBuilder *builder, const char *host, const char *name)
{
    return add_file(builder, builder->plan->setup.binfmt ? LAYER_MARKED : LAYER_READ_ONLY, host,
                    name);
}

static bool add_emulator(FilesBuilder *builder, Arch arch, GError **error)
{
    const EmulatorSet *set = builder->set;
    const char *path = set->emulators[arch]->path;
    LaunchEmulator *packed = &builder->settings.emulators[arch];
    g_autofree char *name = g_strconcat("qemu-", arch_info(arch)->qemu, NULL);
    packed->machine = arch_info(arch)->elf_machine;
    if (!set->loader || !builder->plan->setup.confined)
        return SET_TEXT(packed->qemu, add_program(builder, path, name), error);

    /* The process is named after the loader that starts it, so the loader is given QEMU's name. */
    g_autofree char *loader = g_build_filename("loader", name, NULL);
    return SET_TEXT(packed->loader, add_program(builder, set->loader, loader), error) &&
           SET_TEXT(packed->qemu, add_file(builder, LAYER_READ_ONLY, path, name), error);
}

static bool add_emulators(FilesBuilder *builder, GError **error)
{
    G_STATIC_ASSERT((int)ARCH_COUNT <= (int)LAUNCH_EMULATORS);
    for (Arch arch = 0; arch < ARCH_COUNT; arch++)
        if (builder->set->emulators[arch] && !add_emulator(builder, arch, error))
            return false;
    each_in (const char, library, builder->set->libraries) {
        g_autofree char *name = g_strconcat("lib", strrchr(library, '/'), NULL);
        g_free(add_file(builder, LAYER_READ_ONLY, library, name));
    }
    return SET_TEXT(builder->settings.libraries, g_strdup(EMULATOR_FOLDER "/lib"), error);
}

/* QEMU's options write a comma as two. Takes PATH. */
static void append_option_path(GString *option, const char *key, char *path)
{
    g_string_append(option, key);
    for (const char *at = path; *at; at++)
        g_string_append_len(option, *at == ',' ? ",," : at, *at == ',' ? 2 : 1);
    g_free(path);
}

/* The path of an empty file for runs and the farm to share, as the agent sees it. */
static char *make_shared_file(const FilesBuilder *builder, const char *if_confined, GError **error)
{
    if (builder->plan->setup.confined)
        return g_strdup(if_confined);
    g_autofree char *path = g_build_filename(builder->scratch, strrchr(if_confined, '/'), NULL);
    return files_write(path, "", 0, error) ? g_steal_pointer(&path) : NULL;
}

static bool add_warm_starts(FilesBuilder *builder, EmulatorFiles *files, const Job *job,
                            TranslationSet *translations, GError **error)
{
    if (!(files->translations = translation_set_get(translations, job, error)) ||
        !(files->report_path = make_shared_file(builder, AGENT_BLOCK_REPORT, error)))
        return false;
    const char *cache = translations_folder(files->translations);
    return SET_TEXT(builder->settings.block_report,
                    add_file(builder, LAYER_SHARED, files->report_path, "blocks"), error) &&
           SET_TEXT(builder->settings.block_cache,
                    add_file(builder, LAYER_READ_ONLY, cache, "translations"), error);
}

static bool add_plugin(FilesBuilder *builder, EmulatorFiles *files, Arch arch, GError **error)
{
    g_autofree char *plugin = paths_helper(STALL_PLUGIN);
    if (!(files->board_path = make_shared_file(builder, AGENT_BOARD, error)))
        return false;
    GString *option = g_string_new(NULL);
    append_option_path(option,
                       "file=", add_file(builder, LAYER_READ_ONLY, plugin, "farm-stalls.so"));
    append_option_path(option,
                       ",board=", add_file(builder, LAYER_SHARED, files->board_path, "board"));
    g_string_append_printf(option, ",guest=%s", arch_info(arch)->qemu);
    return SET_TEXT(builder->settings.plugin, g_string_free(option, FALSE), error);
}

/* The launcher looks for its settings beside itself. */
static bool add_launcher(FilesBuilder *builder, EmulatorFiles *files, GError **error)
{
    g_autofree char *program = paths_helper(LAUNCHER_PROGRAM);
    g_autofree char *link = g_build_filename(builder->scratch, "launcher", NULL);
    g_autofree char *settings = g_build_filename(builder->scratch, LAUNCH_SETTINGS_NAME, NULL);
    files->settings = open(settings, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if (files->settings < 0 || symlink(program, link) < 0 ||
        !files_write_all(files->settings, &builder->settings, sizeof builder->settings))
        return error_errno(error, "cannot write in %s", builder->scratch);

    g_free(add_file(builder, LAYER_READ_ONLY, settings, LAUNCH_SETTINGS_NAME));
    g_autofree char *launcher = add_program(builder, link, "launcher");
    agent_plan_set(builder->plan, SETUP_LAUNCHER, launcher);
    return true;
}

EmulatorFiles *emulator_files_new(const Job *job, AgentPlan *plan, const char *scratch,
                                  TranslationSet *translations, Cancel *cancel, GError **error)
{
    const EmulatorSet *set = emulator_set_get(job, cancel, error);
    if (!set)
        return NULL;
    const Emulator *emulator = set->emulators[job->arch];
    AgentSetup *setup = &plan->setup;
    setup->hooks = emulator->hooks;
    setup->binfmt = setup->confined && host_features_get()->binfmt;
    setup->forbid_exec = !setup->binfmt && !setup->hooks;

    FilesBuilder builder = {set, plan, scratch,
                            .settings = {.hooks = setup->hooks,
                                         .redirect = setup->hooks && !setup->binfmt,
                                         .machine = arch_info(job->arch)->elf_machine}};
    bool needs_prefix = !setup->confined && !g_str_equal(job->image.host, "/");
    g_autoptr(EmulatorFiles) files = g_new0(EmulatorFiles, 1);
    files->settings = files->report = -1;

    bool packed =
        SET_TEXT(builder.settings.cpu, g_strdup(job->cpu ? job->cpu : ""), error) &&
        SET_TEXT(builder.settings.image, g_strdup(needs_prefix ? job->image.host : ""), error) &&
        SET_TEXT(builder.settings.notes, g_strdup(plan->text[SETUP_NOTES]), error) &&
        add_emulators(&builder, error) &&
        (!emulator->hooks || add_plugin(&builder, files, job->arch, error)) &&
        (!emulator->hooks || !translations || !WARM_STARTS_WORK ||
         add_warm_starts(&builder, files, job, translations, error)) &&
        add_launcher(&builder, files, error);
    return packed ? g_steal_pointer(&files) : NULL;
}

void emulator_files_free(EmulatorFiles *files)
{
    if (!files)
        return;
    g_clear_pointer(&files->board, stall_board_free);
    files_close(&files->settings);
    files_close(&files->report);
    g_free(files->report_path);
    g_free(files->board_path);
    g_free(files);
}

static bool make_board(EmulatorFiles *files, const char *agent_files, GError **error)
{
    if (!files->board_path)
        return error_fail(error, "only farm's own QEMU can stall threads");
    g_autofree char *path = g_strconcat(agent_files, files->board_path, NULL);
    files->board = stall_board_new(path, *agent_files != '\0', error);
    return files->board != NULL;
}

static bool prepare_report(EmulatorFiles *files, const char *agent_files, GError **error)
{
    if (files->report < 0) {
        g_autofree char *path = g_strconcat(agent_files, files->report_path, NULL);
        files->report = open(path, O_RDWR | O_CLOEXEC);
    }
    return (files->report >= 0 && ftruncate(files->report, sizeof(BlockReport)) == 0) ||
           error_errno(error, "cannot make the file for the run's translations");
}

bool emulator_files_prepare_run(EmulatorFiles *files, const char *agent_files, const RunSpec *spec,
                                Cancel *cancel, GError **error)
{
    LaunchMode mode = {.stalls = spec->stalls != NULL};
    mode.reports = spec->may_warm && files->translations;
    mode.warm = mode.reports && translations_prepare(files->translations, cancel);
    if (mode.reports && !prepare_report(files, agent_files, error))
        return false;
    if (mode.stalls && !files->board && !make_board(files, agent_files, error))
        return false;
    if (memcmp(&mode, &files->mode, sizeof mode) != 0 &&
        pwrite(files->settings, &mode, sizeof mode, offsetof(LaunchSettings, mode)) < 0)
        return error_errno(error, "cannot write the launcher's settings");
    files->mode = mode;
    return !mode.stalls || stall_board_arm(files->board, spec, error);
}

bool emulator_files_is_warm(const EmulatorFiles *files)
{
    return files->mode.warm;
}

void emulator_files_end_run(EmulatorFiles *files)
{
    size_t size = 0;
    if (!files->mode.reports ||
        pread(files->report, &size, sizeof size, offsetof(BlockReport, used)) < 0)
        return;
    size = MIN(size, REPORT_SIZE);
    g_autofree uint8_t *records = g_malloc(size);
    ssize_t got = pread(files->report, records, size, offsetof(BlockReport, records));
    /* The next run must not see it. */
    if (ftruncate(files->report, 0) == 0 && got > 0)
        translations_take_report(files->translations, records, (size_t)got);
}

StallBoard *emulator_files_board(const EmulatorFiles *files)
{
    return files->board;
}
