#include <unistd.h>

#include "base/list.h"
#include "base/paths.h"
#include "base/process.h"
#include "base/struct_type.h"
#include "base/text.h"
#include "cli/cli.h"
#include "cli/print.h"
#include "images/emulator.h"
#include "jobs/project/matrix.h"
#include "workers/libvirt/vm.h"
#include "workers/sandbox/apparmor.h"
#include "workers/sandbox/host_features.h"

#define INSTALL "sudo apt-get install "

typedef enum {
    CHECK_OK,
    CHECK_LATER,   /* It is made at its first use. */
    CHECK_MISSING, /* The farm works, but loses something. */
    CHECK_BROKEN,  /* The farm refuses to use it. */
    CHECK_STATE_COUNT,
} CheckState;

static const char *check_state_name(CheckState state)
{
    static const char *const names[CHECK_STATE_COUNT] = {
        [CHECK_OK] = "ok",
        [CHECK_LATER] = "later",
        [CHECK_MISSING] = "missing",
        [CHECK_BROKEN] = "broken",
    };
    return names[state];
}

typedef struct {
    char *path;
    char *version;
    bool plugins;
    GStrv defects;
} EmulatorFacts;
DECLARE_STRUCT_TYPE(EmulatorFacts, emulator_facts)
STRUCT_TYPE(EmulatorFacts, emulator_facts, FIELD(EmulatorFacts, path),
            FIELD(EmulatorFacts, version), FIELD(EmulatorFacts, plugins),
            FIELD(EmulatorFacts, defects));

typedef struct {
    char *name;
    Arch arch; /* ARCH_COUNT for what is common to all. */
    CheckState state;
    char *detail;
    char *fix;               /* How to get what is lacking; NULL if nothing is. */
    EmulatorFacts *emulator; /* Only in the check of an emulator that was found. */
} HostCheck;
DECLARE_STRUCT_TYPE(HostCheck, host_check)
STRUCT_TYPE(HostCheck, host_check, FIELD(HostCheck, name),
            ENUM_FIELD(HostCheck, arch, arch_name, ARCH_COUNT),
            ENUM_FIELD(HostCheck, state, check_state_name, CHECK_STATE_COUNT),
            FIELD(HostCheck, detail), FIELD(HostCheck, fix),
            STRUCT_FIELD(HostCheck, emulator, EmulatorFacts, emulator_facts_type, .flat = true,
                         .omit_if_zero = true));

typedef struct {
    Arch host;
    char *cache;
    GPtrArray *checks; /* HostChecks. */
} DoctorReport;
DECLARE_STRUCT_TYPE(DoctorReport, doctor_report)
STRUCT_TYPE(DoctorReport, doctor_report, ENUM_FIELD(DoctorReport, host, arch_name, ARCH_COUNT),
            FIELD(DoctorReport, cache), LIST_FIELD(DoctorReport, checks, host_check_type));

static HostCheck *add_check(GPtrArray *checks, const char *name, Arch arch, CheckState state,
                            const char *detail, const char *fix)
{
    HostCheck *check = struct_list_add(&host_check_type, checks);
    *check = (HostCheck){.name = g_strdup(name),
                         .arch = arch,
                         .state = state,
                         .detail = g_strdup(detail),
                         .fix = state == CHECK_OK ? NULL : g_strdup(fix)};
    return check;
}

/* LOSS is what the farm cannot do without it. */
static void add_feature(GPtrArray *checks, const char *name, bool present, const char *loss,
                        const char *fix)
{
    add_check(checks, name, ARCH_COUNT, present ? CHECK_OK : CHECK_MISSING, present ? NULL : loss,
              fix);
}

static void check_program(GPtrArray *checks, const char *name, Arch arch, const char *program,
                          const char *loss, const char *fix)
{
    g_autofree char *path = g_find_program_in_path(program);
    add_check(checks, name, arch, path ? CHECK_OK : CHECK_MISSING, path ? path : loss, fix);
}

static char *describe_emulator(const Emulator *emulator)
{
    GString *text = g_string_new(NULL);
    g_string_printf(text, "%s %s, %s", emulator->hooks ? "farm's QEMU" : emulator->path,
                    emulator->version,
                    emulator->hooks ? "with plugins" : "without our plugins, so no stalls");
    for (char **defect = emulator->defects; *defect; defect++)
        g_string_append_printf(text, "; %s", *defect);
    for (char **quirk = emulator->quirks; *quirk; quirk++)
        g_string_append_printf(text, "; %s (tolerated)", *quirk);
    return g_string_free(text, FALSE);
}

static void check_emulator(GPtrArray *checks, Arch arch, const char *path)
{
    if (!path && !emulator_is_built()) {
        add_check(checks, "emulator", arch, CHECK_LATER, "not built yet", "farm setup");
        return;
    }
    const char *fix = path ? "leave it out of farm.toml, to use farm's own QEMU"
                           : "remove qemu/ from the cache, and run farm setup";
    g_autoptr(GError) error = NULL;
    g_autoptr(Emulator) emulator = emulator_get(arch, path, NULL, &error);
    if (!emulator) {
        add_check(checks, "emulator", arch, CHECK_BROKEN, error->message, fix);
        return;
    }
    g_autofree char *detail = describe_emulator(emulator);
    CheckState state = *emulator->defects ? CHECK_BROKEN
                       : emulator->hooks  ? CHECK_OK
                                          : CHECK_MISSING;
    HostCheck *check = add_check(checks, "emulator", arch, state, detail, fix);
    check->emulator = g_new(EmulatorFacts, 1);
    *check->emulator = (EmulatorFacts){g_strdup(emulator->path), g_strdup(emulator->version),
                                       emulator->hooks, g_strdupv(emulator->defects)};
}

static void check_image(GPtrArray *checks, Arch arch)
{
    bool ready = image_is_ready(&(ImageSpec){0}, arch);
    add_check(checks, "default image", arch, ready ? CHECK_OK : CHECK_LATER,
              ready ? NULL : "not made yet", "farm setup");
}

static void check_compiler(GPtrArray *checks, Arch arch)
{
    g_autofree char *program = g_strconcat(arch_info(arch)->triple, "-gcc", NULL);
    g_autofree char *package =
        g_strconcat(INSTALL "crossbuild-essential-", arch_info(arch)->debian, NULL);
    check_program(checks, "compiler", arch, program, "builds cannot use $FARM_CC",
                  arch == arch_host() ? INSTALL "build-essential" : package);
}

static void check_machine(GPtrArray *checks, Arch arch)
{
    g_autofree char *install = vm_missing_packages(arch, NULL);
    bool ready = kernel_is_ready(arch);
    g_autofree char *detail = g_strconcat(vm_may_use_kvm(arch) ? "KVM, if it boots" : "emulated",
                                          ready ? "" : "; no kernel yet", NULL);
    if (install)
        add_check(checks, "libvirt", arch, CHECK_MISSING, "no virtual machines", install);
    else
        add_check(checks, "libvirt", arch, ready ? CHECK_OK : CHECK_LATER, detail,
                  "farm setup --kernels");
}

static char *namespaces_fix(void)
{
    if (!apparmor_restricts_namespaces())
        return g_strdup(
            "sudo sysctl kernel.unprivileged_userns_clone=1 "
            "user.max_user_namespaces=15000; in a container, let its seccomp profile allow them");
    g_autofree char *self = paths_self();
    g_autofree char *program = text_shell_join(STRINGS(self));
    g_autofree char *name = apparmor_profile_name();
    return g_strdup_printf("%s doctor --apparmor-profile | sudo tee /etc/apparmor.d/%s && "
                           "sudo apparmor_parser -r /etc/apparmor.d/%s",
                           program, name, name);
}

static void check_sandbox(GPtrArray *checks)
{
    const HostFeatures *host = host_features_get();
    g_autofree char *loss =
        g_strdup_printf("%s: tests can use the network and %s your files, and runs with stalls "
                        "start from the beginning, with no snapshots",
                        host->no_namespaces ? host->no_namespaces : "",
                        host->landlock ? "read" : "read and change");
    g_autofree char *fix = namespaces_fix();
    add_feature(checks, "user namespaces", !host->no_namespaces, loss, fix);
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

static Project *check_project(GPtrArray *checks)
{
    if (access("farm.toml", F_OK) < 0)
        return NULL;
    g_autoptr(GError) error = NULL;
    Project *project = cli_project(&error);
    add_check(checks, "farm.toml", ARCH_COUNT, error ? CHECK_BROKEN : CHECK_OK,
              error ? error->message : NULL, NULL);
    return project;
}

static GPtrArray *run_checks(void)
{
    static void (*const by_arch[])(GPtrArray *, Arch) = {check_image, check_compiler,
                                                         check_machine};
    GPtrArray *checks = struct_list_new(&host_check_type);
    g_autoptr(Project) project = check_project(checks);
    for (Arch arch = 0; arch < ARCH_COUNT; arch++)
        check_emulator(checks, arch, project ? matrix_emulator(project, arch) : NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(by_arch); i++)
        for (Arch arch = 0; arch < ARCH_COUNT; arch++)
            by_arch[i](checks, arch);
    check_sandbox(checks);
    check_program(checks, "mmdebstrap", ARCH_COUNT, "mmdebstrap", "no images from packages",
                  INSTALL "mmdebstrap");
    check_program(checks, "gpgv", ARCH_COUNT, "gpgv", "nothing can be downloaded from Debian",
                  INSTALL "gpgv");
    check_program(checks, "git", ARCH_COUNT, "git", "no builds or bisection", INSTALL "git");
    check_program(checks, "gdb", ARCH_COUNT, "gdb-multiarch", "no `farm debug`",
                  INSTALL "gdb-multiarch");
    return checks;
}

static void print_checks(const GPtrArray *checks)
{
    g_autoptr(GPtrArray) fixes = g_ptr_array_new();
    Table *table = table_new("CHECK\tARCH\tSTATE\tDETAIL");
    each_in (const HostCheck, check, checks) {
        const char *fix = check->fix;
        table_add(table, check->name, check->arch == ARCH_COUNT ? NULL : arch_name(check->arch),
                  check_state_name(check->state), check->detail);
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
    gboolean wants_profile = FALSE;
    const GOptionEntry options[] = {{"apparmor-profile", 0, 0, G_OPTION_ARG_NONE, &wants_profile,
                                     "Only print the profile that the sandbox needs on Ubuntu",
                                     NULL},
                                    {0}};
    if (!cli_parse(cli, options, 0, 0, error))
        return EXIT_USAGE;
    if (wants_profile) {
        g_autofree char *profile = apparmor_profile();
        g_auto(GStrv) lines = g_strsplit(g_strchomp(profile), "\n", -1);
        for (char **line = lines; *line; line++)
            print_line("%s", *line);
        return EXIT_DONE;
    }
    g_auto(DoctorReport) report = {arch_host(), paths_cache(""), run_checks()};
    if (cli_wants_json(cli)) {
        print_struct(&doctor_report_type, &report);
        return EXIT_DONE;
    }
    print_field("Host", arch_name(report.host));
    print_field("Cache", report.cache);
    print_blank();
    print_checks(report.checks);
    return EXIT_DONE;
}

COMMAND(doctor, .name = "doctor", .group = GROUP_MAINTAIN, .arguments = "",
        .summary = "Say what this host can do, and how to get the rest",
        .examples = "farm doctor\nfarm doctor --json", .run = doctor);
