#include <unistd.h>

#include "base/json_items.h"
#include "base/paths.h"
#include "cli/cli.h"
#include "cli/print.h"
#include "images/emulator.h"
#include "jobs/project/matrix.h"
#include "workers/libvirt/vm.h"
#include "workers/sandbox/host_features.h"

#define INSTALL "sudo apt-get install "

typedef enum {
    STATE_OK,
    STATE_LATER,   /* Is made at its first use. */
    STATE_MISSING, /* The farm works, but loses something. */
    STATE_BROKEN,  /* Is refused. */
} State;

static const char *const state_names[] = {"ok", "later", "missing", "broken"};

/* ARCH is ARCH_COUNT for what is common to all. FIX says how to get it, unless it is STATE_OK. */
static json_t *add(json_t *checks, const char *name, Arch arch, State state, const char *detail,
                   const char *fix)
{
    json_t *check =
        json_pack("{s:s, s:s?, s:s, s:o, s:o}", "name", name, "arch",
                  arch == ARCH_COUNT ? NULL : arch_name(arch), "state", state_names[state],
                  "detail", json_text(detail), "fix", json_text(state == STATE_OK ? NULL : fix));
    json_array_append_new(checks, check);
    return check;
}

/* LOSS is what the farm cannot do without it. */
static void add_feature(json_t *checks, const char *name, bool present, const char *loss,
                        const char *fix)
{
    add(checks, name, ARCH_COUNT, present ? STATE_OK : STATE_MISSING, present ? NULL : loss, fix);
}

static void check_program(json_t *checks, const char *name, Arch arch, const char *program,
                          const char *loss, const char *fix)
{
    g_autofree char *path = g_find_program_in_path(program);
    add(checks, name, arch, path ? STATE_OK : STATE_MISSING, path ? path : loss, fix);
}

static char *describe_emulator(const Emulator *emulator)
{
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%s %s, %s", emulator->hooks ? "farm's QEMU" : emulator->path,
                    emulator->version,
                    emulator->plugins ? "with plugins" : "without our plugins, so no stalls");
    for (char **defect = emulator->defects; *defect; defect++)
        g_string_append_printf(text, "; %s", *defect);
    for (char **quirk = emulator->quirks; *quirk; quirk++)
        g_string_append_printf(text, "; %s (tolerated)", *quirk);
    return g_string_free(text, FALSE);
}

static void check_emulator(json_t *checks, Arch arch, const char *path)
{
    if (!path && !emulator_is_built()) {
        add(checks, "emulator", arch, STATE_LATER, "not built yet", "farm setup");
        return;
    }
    const char *fix = path ? "leave it out of farm.toml, to use farm's own QEMU"
                           : "remove qemu/ from the cache, and run farm setup";
    g_autoptr(GError) error = NULL;
    g_autoptr(Emulator) emulator = emulator_get(arch, path, NULL, &error);
    if (!emulator) {
        add(checks, "emulator", arch, STATE_BROKEN, error->message, fix);
        return;
    }
    g_autofree char *detail = describe_emulator(emulator);
    State state = *emulator->defects ? STATE_BROKEN : emulator->plugins ? STATE_OK : STATE_MISSING;
    json_object_update_new(add(checks, "emulator", arch, state, detail, fix),
                           json_pack("{s:o, s:o, s:b, s:o}", "path", json_text(emulator->path),
                                     "version", json_text(emulator->version), "plugins",
                                     emulator->plugins, "defects",
                                     json_texts((const char *const *)emulator->defects)));
}

static void check_image(json_t *checks, Arch arch)
{
    bool ready = image_is_ready(&(ImageSpec){0}, arch);
    add(checks, "default image", arch, ready ? STATE_OK : STATE_LATER,
        ready ? NULL : "not made yet", "farm setup");
}

static void check_compiler(json_t *checks, Arch arch)
{
    g_autofree char *program = g_strconcat(arch_info(arch)->triple, "-gcc", NULL);
    g_autofree char *package =
        g_strconcat(INSTALL "crossbuild-essential-", arch_info(arch)->debian, NULL);
    check_program(checks, "compiler", arch, program, "builds cannot use $FARM_CC",
                  arch == arch_host() ? INSTALL "build-essential" : package);
}

static void check_machine(json_t *checks, Arch arch)
{
    g_autofree char *install = vm_missing_packages(arch, NULL);
    bool ready = kernel_is_ready(arch);
    g_autofree char *detail = g_strconcat(vm_may_use_kvm(arch) ? "KVM, if it boots" : "emulated",
                                          ready ? "" : "; no kernel yet", NULL);
    if (install)
        add(checks, "libvirt", arch, STATE_MISSING, "no virtual machines", install);
    else
        add(checks, "libvirt", arch, ready ? STATE_OK : STATE_LATER, detail,
            "farm setup --kernels");
}

static void check_sandbox(json_t *checks)
{
    const HostFeatures *host = host_features_get();
    g_autofree char *loss = g_strdup_printf("%s: tests can use the network and %s your files",
                                            host->no_namespaces ? host->no_namespaces : "",
                                            host->landlock ? "read" : "read and change");
    add_feature(checks, "user namespaces", !host->no_namespaces, loss,
                "sudo sysctl kernel.unprivileged_userns_clone=1 user.max_user_namespaces=15000; in "
                "a container, let its seccomp profile allow them");
    add_feature(checks, "private binfmt_misc", host->binfmt,
                "only farm's own QEMU can emulate the programs that a test starts",
                "use Linux 6.7 or later, with user namespaces");
    add_feature(checks, "overlays", host->overlay,
                "a test's folder is copied, and its large files are read-only",
                "use Linux 5.11 or later, with user namespaces");
    add_feature(checks, "cores", host->cores_allowed, "crashes have no stacks",
                "raise the hard limit of `ulimit -c`");
    add_feature(checks, "native cores", host->cores != CORES_ELSEWHERE,
                "the kernel sends cores elsewhere, so the native engine's crashes have no stacks",
                "sudo sysctl kernel.core_pattern=core");
}

static Project *check_project(json_t *checks)
{
    if (access("farm.toml", F_OK) < 0)
        return NULL;
    g_autoptr(GError) error = NULL;
    Project *project = cli_project(&error);
    add(checks, "farm.toml", ARCH_COUNT, error ? STATE_BROKEN : STATE_OK,
        error ? error->message : NULL, NULL);
    return project;
}

static json_t *examine(void)
{
    static void (*const by_arch[])(json_t *, Arch) = {check_image, check_compiler, check_machine};
    json_t *checks = json_array();
    g_autoptr(Project) project = check_project(checks);
    for (Arch arch = 0; arch < ARCH_COUNT; arch++)
        check_emulator(checks, arch, project ? matrix_emulator(project, arch) : NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(by_arch); i++)
        for (Arch arch = 0; arch < ARCH_COUNT; arch++)
            by_arch[i](checks, arch);
    check_sandbox(checks);
    check_program(checks, "mmdebstrap", ARCH_COUNT, "mmdebstrap", "no images from packages",
                  INSTALL "mmdebstrap");
    check_program(checks, "git", ARCH_COUNT, "git", "no builds or bisection", INSTALL "git");
    check_program(checks, "gdb", ARCH_COUNT, "gdb-multiarch", "no `farm debug`",
                  INSTALL "gdb-multiarch");
    return checks;
}

static void print_checks(const json_t *checks)
{
    g_autoptr(GPtrArray) fixes = g_ptr_array_new();
    Table *table = table_new("CHECK\tARCH\tSTATE\tDETAIL");
    each_item (check, checks) {
        const char *fix = json_get_text(check, "fix");
        table_add(table, json_get_text(check, "name"), json_get_text(check, "arch"),
                  json_get_text(check, "state"), json_get_text(check, "detail"));
        if (fix && !g_ptr_array_find_with_equal_func(fixes, fix, g_str_equal, NULL))
            g_ptr_array_add(fixes, (void *)fix);
    }
    table_print(table);
    if (fixes->len) {
        print_blank();
        print_heading("To get the rest");
    }
    for (guint fix = 0; fix < fixes->len; fix++)
        print_line("  %s", (const char *)fixes->pdata[fix]);
}

static ExitStatus doctor(Cli *cli, GError **error)
{
    if (!cli_parse(cli, NULL, 0, 0, error))
        return EXIT_USAGE;
    g_autofree char *cache = paths_cache("");
    g_autoptr(json_t) report = json_pack("{s:s, s:o, s:o}", "host", arch_name(arch_host()), "cache",
                                         json_text(cache), "checks", examine());
    if (cli_wants_json(cli)) {
        print_json(report);
        return EXIT_DONE;
    }
    print_field("Host", arch_name(arch_host()));
    print_field("Cache", cache);
    print_blank();
    print_checks(json_object_get(report, "checks"));
    return EXIT_DONE;
}

COMMAND(doctor, .name = "doctor", .group = GROUP_CARE, .arguments = "",
        .summary = "Say what this host can do, and how to get the rest",
        .examples = "farm doctor\nfarm doctor --json", .run = doctor);
