#include "workers/sandbox/kit.h"

#include <fcntl.h>

#include "base/error.h"
#include "base/files.h"
#include "base/list.h"
#include "base/paths.h"
#include "workers/host.h"
#include "workers/launcher/settings.h"
#include "workers/sandbox/toolset.h"

#define KIT_FOLDER "/.farm-kit"
#define LAUNCHER_PROGRAM "workers/launcher/farm-launcher"

struct Kit {
    char *board_path;  /* NULL if the emulator loads no plugins. */
    StallBoard *board; /* Made for the first run with stalls. */

    Fd settings;
    LaunchMode mode;
};

typedef struct {
    const Toolset *toolset;
    AgentPlan *plan;
    const char *scratch;
    LaunchSettings settings;
} Packing;

/* The path by which a run finds the host's file, which is NAME in the kit. */
static char *pack(Packing *packing, LayerKind kind, const char *host, const char *name)
{
    char *guest = g_build_filename(KIT_FOLDER, name, NULL);
    agent_plan_add(packing->plan, kind, host, guest);
    if (packing->plan->setup.confined)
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

static char *pack_program(Packing *packing, const char *host, const char *name)
{
    return pack(packing, packing->plan->setup.binfmt ? LAYER_MARKED : LAYER_READ_ONLY, host, name);
}

static bool pack_emulator(Packing *packing, Arch arch, GError **error)
{
    const Toolset *toolset = packing->toolset;
    const char *path = toolset->emulators[arch]->path;
    LaunchEmulator *packed = &packing->settings.emulators[arch];
    g_autofree char *name = g_strconcat("qemu-", arch_info(arch)->qemu, NULL);
    packed->machine = arch_info(arch)->elf_machine;
    if (!toolset->loader || !packing->plan->setup.confined)
        return SET_TEXT(packed->qemu, pack_program(packing, path, name), error);

    /* The process takes its name from the loader, so that goes by QEMU's. */
    g_autofree char *loader = g_build_filename("loader", name, NULL);
    return SET_TEXT(packed->loader, pack_program(packing, toolset->loader, loader), error) &&
           SET_TEXT(packed->qemu, pack(packing, LAYER_READ_ONLY, path, name), error);
}

static bool pack_emulators(Packing *packing, GError **error)
{
    G_STATIC_ASSERT((int)ARCH_COUNT <= (int)LAUNCH_EMULATORS);
    for (Arch arch = 0; arch < ARCH_COUNT; arch++)
        if (packing->toolset->emulators[arch] && !pack_emulator(packing, arch, error))
            return false;
    each_in (const char, library, packing->toolset->libraries) {
        g_autofree char *name = g_strconcat("lib", strrchr(library, '/'), NULL);
        g_free(pack(packing, LAYER_READ_ONLY, library, name));
    }
    return SET_TEXT(packing->settings.libraries, g_strdup(KIT_FOLDER "/lib"), error);
}

/* QEMU's options write a comma as two. Takes PATH. */
static void append_option_path(GString *option, const char *key, char *path)
{
    g_string_append(option, key);
    for (const char *at = path; *at; at++)
        g_string_append_len(option, *at == ',' ? ",," : at, *at == ',' ? 2 : 1);
    g_free(path);
}

static bool pack_plugin(Packing *packing, Kit *kit, GError **error)
{
    g_autofree char *plugin = paths_helper(STALL_PLUGIN);
    bool confined = packing->plan->setup.confined;
    kit->board_path =
        confined ? g_strdup(AGENT_SHARED) : g_build_filename(packing->scratch, "board", NULL);
    if (!confined && !files_write(kit->board_path, "", 0, error))
        return false;
    GString *option = g_string_new(NULL);
    append_option_path(option, "file=", pack(packing, LAYER_READ_ONLY, plugin, "farm-stalls.so"));
    append_option_path(option, ",board=", pack(packing, LAYER_SHARED, kit->board_path, "board"));
    return SET_TEXT(packing->settings.plugin, g_string_free(option, FALSE), error);
}

/* The launcher looks for its settings beside itself. */
static bool pack_launcher(Packing *packing, Kit *kit, GError **error)
{
    g_autofree char *program = paths_helper(LAUNCHER_PROGRAM);
    g_autofree char *link = g_build_filename(packing->scratch, "launcher", NULL);
    g_autofree char *settings = g_build_filename(packing->scratch, LAUNCH_SETTINGS_NAME, NULL);
    kit->settings = open(settings, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    if (kit->settings < 0 || symlink(program, link) < 0 ||
        !files_write_all(kit->settings, &packing->settings, sizeof packing->settings))
        return error_errno(error, "cannot write in %s", packing->scratch);

    g_free(pack(packing, LAYER_READ_ONLY, settings, LAUNCH_SETTINGS_NAME));
    g_autofree char *launcher = pack_program(packing, link, "launcher");
    agent_plan_set(packing->plan, SETUP_LAUNCHER, launcher);
    return true;
}

Kit *kit_new(const Job *job, AgentPlan *plan, const char *scratch, Cancel *cancel, GError **error)
{
    const Toolset *toolset = toolset_get(job, cancel, error);
    if (!toolset)
        return NULL;
    const Emulator *emulator = toolset->emulators[job->arch];
    Setup *setup = &plan->setup;
    setup->hooks = emulator->hooks;
    setup->binfmt = setup->confined && host_get()->binfmt;
    setup->forbid_exec = !setup->binfmt && !setup->hooks;

    Packing packing = {toolset, plan, scratch,
                       .settings = {.hooks = setup->hooks,
                                    .redirect = setup->hooks && !setup->binfmt,
                                    .machine = arch_info(job->arch)->elf_machine}};
    bool needs_prefix = !setup->confined && !g_str_equal(job->image.host, "/");
    g_autoptr(Kit) kit = g_new0(Kit, 1);
    kit->settings = -1;

    bool packed =
        SET_TEXT(packing.settings.cpu, g_strdup(job->cpu ? job->cpu : ""), error) &&
        SET_TEXT(packing.settings.image, g_strdup(needs_prefix ? job->image.host : ""), error) &&
        SET_TEXT(packing.settings.notes, g_strdup(plan->text[SETUP_NOTES]), error) &&
        pack_emulators(&packing, error) &&
        (!emulator->plugins || pack_plugin(&packing, kit, error)) &&
        pack_launcher(&packing, kit, error);
    return packed ? g_steal_pointer(&kit) : NULL;
}

void kit_free(Kit *kit)
{
    if (!kit)
        return;
    g_clear_pointer(&kit->board, stall_board_free);
    files_close(&kit->settings);

    g_free(kit->board_path);
    g_free(kit);
}

static bool make_board(Kit *kit, const char *agent_files, GError **error)
{
    if (!kit->board_path)
        return error_fail(error, "this QEMU loads no plugins, so it cannot stall threads");
    g_autofree char *path = g_strconcat(agent_files, kit->board_path, NULL);
    kit->board = stall_board_new(path, error);
    return kit->board != NULL;
}

bool kit_arm(Kit *kit, const char *agent_files, const RunSpec *spec, GError **error)
{
    LaunchMode mode = {spec->stalls != NULL, spec->debug_socket != NULL};
    if (mode.stalls && !kit->board && !make_board(kit, agent_files, error))
        return false;
    if (memcmp(&mode, &kit->mode, sizeof mode) != 0 &&
        pwrite(kit->settings, &mode, sizeof mode, offsetof(LaunchSettings, mode)) < 0)
        return error_errno(error, "cannot write the launcher's settings");
    kit->mode = mode;
    return !mode.stalls || stall_board_arm(kit->board, spec->stalls, error);
}

StallBoard *kit_board(const Kit *kit)
{
    return kit->board;
}
