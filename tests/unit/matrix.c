#include "jobs/project/matrix.h"
#include "base/list.h"
#include "base/process.h"
#include "jobs/project/single_program.h"
#include "tests/support/support.h"

#define ONE_TEST "[[test]]\nname = 't'\ncommand = ['/bin/true']\n"
#define ON_HOST "[matrix]\narchs = 'x64'\n[image]\nfolder = '/'\n"

static Project *load(const char *folder, const char *text)
{
    g_autofree char *path = support_write(folder, "farm.toml", text);
    g_autoptr(GError) error = NULL;
    Project *project = project_load(path, &error);
    g_assert_no_error(error);
    return project;
}

static void run_shell(const char *folder, const char *script)
{
    g_free(support_shell(folder, "%s", script));
}

static void assert_like(const char *text, const char *glob)
{
    if (!text || !g_pattern_match_simple(glob, text))
        g_error("'%s' is not like '%s'", text ?: "(none)", glob);
}

/* EXPECTED lists them as test/arch/config/flavour. */
static void assert_cells(Project *project, const char *build, CellFilter filter,
                         const char *expected)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GArray) variants = matrix_variants(project, &filter, &error);
    g_autoptr(GString) names = g_string_new(NULL);
    for (guint i = 0; !error && i < variants->len; i++) {
        g_autoptr(GArray) cells = matrix_cells(project, g_array_index(variants, Variant, i),
                                               &(RevisionFiles){.build = build}, &filter, &error);
        for (guint j = 0; cells && j < cells->len; j++) {
            Cell cell = g_array_index(cells, Cell, j);
            g_string_append_printf(names, "%s/%s/%s/%s ", cell.test->name, arch_name(cell.arch),
                                   cell.config->name, cell.flavour->name);
        }
    }
    assert_like(error ? error->message : g_strchomp(names->str), expected);
}

/* WHY, unless it is NULL, gets the reason that the job is untestable. */
static Job *job_of(Project *project, const char *test, Arch arch, const char *config, char **why)
{
    g_autoptr(GError) error = NULL;
    Cell cell;
    matrix_find(project, test, arch, config, "default", NULL, &cell, &error);
    g_assert_no_error(error);
    const ImageSpec *spec = cell_image(&cell);
    Image image = {.root = spec->path};
    Job *job = matrix_job(project, &cell, image.root ? &image : NULL, NULL, &error);
    g_assert_no_error(error);
    if (why)
        *why = matrix_why_untestable(&cell, NULL, job);
    return job;
}

static void assert_why(Project *project, const char *test, const char *config, const char *glob)
{
    g_autofree char *why = NULL;
    job_unref(job_of(project, test, arch_host(), config, &why));
    assert_like(why ?: "testable", glob);
}

static bool is_mounted(const Job *job, const char *folder, const char *name)
{
    g_autofree char *path = g_build_filename(folder, name, NULL);
    each_in (const Mount, mount, job->mounts)
        if (g_str_equal(mount->guest, path))
            return true;
    return false;
}

static void mistakes_name_place_cause_and_remedy(void)
{
    static const char *const cases[][2] = {
        {"[matrix]\nconfigs = ['normal', 'gcstres0xc']\n" ONE_TEST,
         "2:22: unknown config 'gcstres0xc'; did you mean 'gcstress0xc'?"},
        {"[matrix]\nconfigs = 'gcstress0xc_zapdisabel'\n" ONE_TEST, "2:11: *mean 'zapdisable'?"},
        {"[matrix]\nconfigs = 'jitstress1_jitstress2'\n" ONE_TEST, "2:11: *to both 1 and 2*"},
        {"[matrix]\narchs = ['arm46']\n" ONE_TEST, "2:10: unknown architecture*did you mean*"},
        {"[matrix]\nexclude = [{test = 'tt'}]\n" ONE_TEST, "2:20: unknown test 'tt'; did you*"},
        {"[matrix]\nengine = {arm = 'vm'}\n" ONE_TEST, "2:17: unknown engine*"},
        {"[config.a]\nextends = 'b'\n[config.b]\nextends = 'a'\n" ONE_TEST,
         "4:11: *extends itself*"},
        {"[[tests]]\n", "1:3: unknown key 'tests'; did you mean 'test'?"},
        {"[[test]]\nname = 'a'\n", "1:1: *no 'command'*"},
        {"[[test]]\ncommand = ['{biuld}/vm']\n", "2:12: *{biuld}; did you mean 'build'?"},
        {"[[test]]\ncommand = 'cat {file}'\n", "2:11: *add a 'glob'"},
        {ONE_TEST "timeout = 'soon'\n", "4:11: 'soon' is not a length of time*"},
        {ONE_TEST "fail_patterns = ['(']\n", "4:18: *"},
        {ONE_TEST "pass_codes = [256]\n", "4:15: *from 0 to 255*"},
        {ONE_TEST "memory = 512\n", "4:10: *give a unit*"},
        {ONE_TEST "image = 'jkd'\n[image.jdk]\n", "4:9: unknown image 'jkd'; did you mean 'jdk'?"},
        {ONE_TEST ONE_TEST, "5:8: two tests are named 't'*"},
        {"", "1:1: there are no tests*"},
    };
    g_autofree char *folder = support_folder();
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autofree char *path = support_write(folder, "farm.toml", cases[i][0]);
        g_autofree char *expected = g_strconcat(path, ":", cases[i][1], NULL);
        g_autoptr(GError) error = NULL;
        g_assert_null(project_load(path, &error));
        g_assert_true(error_is(error, ERROR_USAGE));
        assert_like(error->message, expected);
    }
}

static void cells_are_the_product_less_excludes(void)
{
    g_autofree char *folder = support_folder();
    g_autoptr(Project) project =
        load(folder,
             "[matrix]\narchs = ['ARMHF', 'i686']\nconfigs = ['normal', 'GCStress0xC']\n"
             "flavours = ['a', 'b']\nexclude = [{flavour = 'b', arch = 'arm'},"
             "{test = 't', config = 'gc*', arch = 'x86'}]\n" ONE_TEST
             "[[test]]\nname = 'u'\ncommand = 'u'\narchs = ['arm', 'x64']\nconfigs = 'minopts'\n");
    assert_cells(project, NULL, (CellFilter){0},
                 "t/arm32/normal/a t/arm32/gcstress0xc/a u/arm32/minopts/a t/x86-32/normal/a "
                 "t/x86-32/normal/b");
    assert_cells(project, NULL, (CellFilter){.tests = (GStrv)STRINGS("u*")}, "u/arm32/minopts/a");
    assert_cells(project, NULL,
                 (CellFilter){.archs = (GStrv)STRINGS("arm"),
                              .configs = (GStrv)STRINGS("minopts,jitstress1")},
                 "t/arm32/jitstress1/a u/arm32/minopts/a");
    assert_cells(project, NULL, (CellFilter){.archs = (GStrv)STRINGS("arm64")},
                 "the matrix lacks*");
    assert_cells(project, NULL, (CellFilter){.tests = (GStrv)STRINGS("nothing")}, "no cell has*");
}

static void globs_find_tests_in_builds(void)
{
    g_autofree char *folder = support_folder();
    run_shell(folder, "mkdir -p 'b[1]/t/deep/er' && cd 'b[1]/t' && ln -s .. deep/loop && "
                      "touch a.sh deep/er/b.sh deep/slow.sh .hidden.sh c.txt");
    g_autofree char *build = g_build_filename(folder, "b[1]", NULL);
    g_autoptr(Project) project =
        load(folder, ON_HOST "[[test]]\nname = 'g'\nglob = '{build}/t/**/*.sh'\nignore = '*slow*'\n"
                             "command = ['sh', '{file}', '{stem}']\nfolder = '{dir}'\n"
                             "quarantine = ['*/b.sh']\n");
    assert_cells(project, build, (CellFilter){0},
                 "g/a.sh/x86-64/normal/default g/deep/er/b.sh/x86-64/normal/default");
    assert_cells(project, NULL, (CellFilter){0}, "*:7:8: {build} stands for nothing*");

    Cell cell;
    g_assert_false(matrix_find(project, "g/a.sh", ARCH_X86_64, "normal", "default",
                               &(RevisionFiles){.build = folder}, &cell, NULL));
    g_assert_true(matrix_find(project, "g/deep/er/b.sh", ARCH_X86_64, "normal", "default",
                              &(RevisionFiles){.build = build}, &cell, NULL));
    g_assert_true(cell.test->quarantined);
    g_autoptr(Job) job = matrix_job(project, &cell, NULL, &(RevisionFiles){.build = build}, NULL);
    assert_like(job->folder, "*/b[1]/t/deep/er");
    assert_like(job->command[1], "*/b[1]/t/deep/er/b.sh");
    g_assert_cmpstr(job->command[2], ==, "b");
}

static void a_silent_matrix_takes_each_programs_architecture(void)
{
    g_autofree char *folder = support_folder();
    run_shell(
        folder,
        "mkdir bin && echo 'int main(){}' | tee m.c | arm-linux-gnueabihf-gcc -xc - -o bin/a && "
        "i686-linux-gnu-gcc m.c -o bin/i");
    g_autoptr(Project) project = load(folder, "[[test]]\nglob = 'bin/*'\n");
    assert_cells(project, NULL, (CellFilter){0}, "a/arm32/normal/default i/x86-32/normal/default");
    assert_why(project, "a", "normal", "*is built for arm32, not *");

    g_autoptr(Project) lone = project_for_program(
        &(SingleProgram){.command = STRINGS("bin/a", "{arch}"), .folder = folder}, NULL);
    assert_cells(lone, NULL, (CellFilter){0}, "a/arm32/normal/default");
    g_autoptr(Job) job = job_of(lone, "a", ARCH_ARM32, "normal", NULL);
    g_assert_cmpstr(job->command[1], ==, "{arch}");
}

static void presets_join(void)
{
    g_autofree char *folder = support_folder();
    g_autoptr(Project) project =
        load(folder, "[config.mine]\nextends = 'jitstress2'\nargs = '-x {seed}'\n"
                     "env = {COMPlus_JitStress = 0x10}\n" ONE_TEST
                     "env = {JAVA_TOOL_OPTIONS = '-Xss1m'}\n");
    static const char *const cases[][3] = {
        {"gcstress0xc_zapdisable_jitstress2", "DOTNET_GCStress", "0xC"},
        {"gcstress0xc_zapdisable_jitstress2", "COMPlus_ZapDisable", "1"},
        {"gcstress0xc", "COMPlus_TieredCompilation", "0"},
        {"jitstress1_tiered_gcstress0xc", "DOTNET_TieredCompilation", "1"},
        {"jitstress_random_heapverify1", "DOTNET_JitStress", "{seed_hex}"},
        {"hotspot-xcomp_hotspot-xint", "JAVA_TOOL_OPTIONS", "-Xss1m -Xcomp -Xint"},
        {"mono-collect1_mono-verify", "MONO_GC_DEBUG",
         "collect-before-allocs=1,verify-before-collections"},
        {"mine", "DOTNET_JitStress", "0x10"},
        {"mine", "FARM_CONFIG", "mine"},
        {"normal", "DOTNET_TieredCompilation", NULL},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Job) job = job_of(project, "t", ARCH_ARM32, cases[i][0], NULL);
        g_assert_cmpstr(g_environ_getenv(job->env, cases[i][1]), ==, cases[i][2]);
    }
    g_autoptr(Job) job = job_of(project, "t", ARCH_ARM32, "mine", NULL);
    g_assert_cmpstrv(job->command, STRINGS("/bin/true", "-x", "{seed}"));
}

static void variables_have_both_prefixes(void)
{
    g_autofree char *folder = support_folder();
    g_autoptr(Project) project = load(
        folder,
        "[project]\nruntime = 'coreclr'\n"
        "[defaults]\nenv = {DOTNET_Shared = 1, DOTNET_Own = 1, COMPlus_GCStress = 1}\n" ONE_TEST
        "env = {COMPlus_Own = 2, DOTNET_Both = 'new', COMPlus_Both = 'old'}\n");
    static const char *const cases[][2] = {
        {"COMPlus_Shared", "1"},         {"DOTNET_Own", "2"},     {"COMPlus_Own", "2"},
        {"DOTNET_Both", "new"},          {"COMPlus_Both", "old"}, {"COMPlus_GCStress", "0x3"},
        {"COMPlus_PerfMapEnabled", "3"},
    };
    g_autoptr(Job) job = job_of(project, "t", ARCH_ARM32, "gcstress0x3", NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++)
        g_assert_cmpstr(g_environ_getenv(job->env, cases[i][0]), ==, cases[i][1]);
}

static void settings_come_in_layers(void)
{
    g_autofree char *folder = support_folder();
    g_autoptr(Project) project = load(
        folder, "[project]\nruntime = 'coreclr'\n[matrix]\nengine = {arm = 'libvirt'}\n"
                "[vars]\nshort = {arm = 'a', default = 'other'}\nboth = '{short}-{debian_arch}'\n"
                "[image]\npackages = ['bash']\n[image.arm32]\npackages = ['gdb']\n"
                "[defaults]\nmemory = '1G'\nskip_patterns = 'later'\n" ONE_TEST
                "cpu = {arm = 'cortex-a7'}\nenv = {V = '{both}'}\npass_env = 'HOME'\n");
    g_autoptr(Job) arm = job_of(project, "t", ARCH_ARM32, "normal", NULL);
    g_autoptr(Job) x86 = job_of(project, "t", ARCH_X86_32, "normal", NULL);
    g_assert_true(arm->engine == ENGINE_LIBVIRT && x86->engine == ENGINE_QEMU_USER);
    g_assert_cmpstr(arm->cpu, ==, "cortex-a7");
    g_assert_null(x86->cpu);
    g_assert_cmpstr(g_environ_getenv(arm->env, "V"), ==, "a-armhf");
    g_assert_cmpstr(g_environ_getenv(x86->env, "V"), ==, "other-i386");
    g_assert_cmpstr(g_environ_getenv(x86->env, "HOME"), ==, "/tmp");
    g_assert_cmpint(arm->limits.memory, ==, 1 << 30);
    g_assert_cmpint(g_array_index(arm->rules.pass_codes, int, 0), ==, 100);
    g_assert_cmpstrv(
        arm->rules.skip_patterns,
        STRINGS("SKIPPING EXECUTION BECAUSE", "^External disassembler is not available", "later"));

    Cell cell;
    g_assert_true(matrix_find(project, "t", ARCH_ARM32, "normal", "default", NULL, &cell, NULL));
    g_assert_cmpstrv(cell_image(&cell)->packages, STRINGS("bash", "gdb"));
}

static void file_names_stay_text_in_a_shell(void)
{
    g_autofree char *folder = support_folder();
    g_free(support_write(folder, "in/a b'\"$(echo x);.txt", ""));
    g_autoptr(Project) project =
        load(folder,
             "[[test]]\nglob = 'in/*'\ncommand = '''X=1; printf '%s|' {stem} \"<{stem}>\" '{stem}' "
             "${X} {{stem}} | awk '{print}' '''\n");
    g_autoptr(Job) job = job_of(project, "a b'\"$(echo x);.txt", arch_host(), "normal", NULL);
    g_autofree char *output =
        process_output(&(ProcessSpec){.argv = (const char *const *)job->command}, NULL, NULL);
    g_assert_cmpstr(output, ==, "a b'\"$(echo x);|<a b'\"$(echo x);>|a b'\"$(echo x);|1|{stem}|\n");
    assert_why(project, "a b'\"$(echo x);.txt", "pony-noblock", "*no {args}*");
}

static void paths_outside_are_mounted(void)
{
    g_autofree char *top = support_folder();
    run_shell(top, "mkdir -p farm sdk/bin sdk/lib data && cp /bin/true sdk/bin/vm && "
                   "touch data/in data/linked data/listed data/secret && "
                   "ln -s ../sdk/bin/vm farm/vm && ln -s ../data/linked farm/link");
    g_autofree char *folder = g_build_filename(top, "farm", NULL);
    g_autoptr(Project) project = load(
        folder, "[[test]]\ncommand = ['./vm', '--in=../data/in', 'link', '/etc/passwd', '/tmp']\n"
                "files = '../data/list*'\n");
    g_autoptr(Job) job = job_of(project, "vm", arch_host(), "normal", NULL);
    const char *const *expected =
        STRINGS("farm", "sdk/bin", "sdk/lib", "data/in", "data/linked", "data/listed");
    for (const char *const *name = expected; *name; name++)
        g_assert_true(is_mounted(job, top, *name));
    g_assert_cmpuint(job->mounts->len, ==, g_strv_length((GStrv)expected));
}

static void programs_that_cannot_start_have_a_reason(void)
{
    g_autofree char *folder = support_folder();
    run_shell(folder,
              "mkdir -p root/usr/bin && ln -s /usr/bin root/bin && cp /bin/true root/usr/bin/sh && "
              "echo '#!/bin/sh' | tee good >plain && printf '#!/bin/sh\\r\\n' >crlf && "
              "echo '#!/bin/bash' >other && chmod +x good crlf other");
    g_autoptr(Project) project = load(
        folder, "test = [{command = './good'}, {command = 'sh'}, {command = './plain'}, {command = "
                "'./crlf'},"
                "{command = './other'}, {command = './gone'}, {command = 'ls'}, {glob = 'no/*'}]\n"
                "[image]\nfolder = 'root'\n");
    assert_why(project, "good", "normal", "testable");
    assert_why(project, "sh", "normal", "testable");
    assert_why(project, "plain", "normal", "*not executable*");
    assert_why(project, "crlf", "normal", "*CRLF*");
    assert_why(project, "other", "normal", "the image lacks the interpreter /bin/bash*");
    assert_why(project, "gone", "normal", "the program ./gone does not exist");
    assert_why(project, "ls", "normal", "the image lacks the program ls*");
    assert_why(project, "no/*", "normal", "no file matches no/*");
}

static void a_release_coreclr_is_not_stressed(void)
{
    g_autofree char *folder = support_folder();
    run_shell(folder, "mkdir -p release/shared/1 checked wide bare root && "
                      "for d in release checked wide bare; do cp /bin/true $d/dotnet; done && "
                      "printf 'JitStressed\\0' >release/shared/1/libclrjit.so && "
                      "printf 'JitStress\\0' >checked/libclrjit.so && "
                      "printf 'JitStress\\0' | iconv -t UTF-16LE >wide/libclrjit.so");
    g_autoptr(Project) project = load(
        folder,
        "test = [{name = 'r', command = 'release/dotnet'}, {name = 'c', command = "
        "'checked/dotnet'},"
        "{name = 'w', command = 'wide/dotnet'}]\n[image]\nfolder = 'root'\n"
        "[config.own]\nenv = {COMPlus_GCStress = 4}\n[config.off]\nenv = {DOTNET_JitStress = 0}\n");
    for (const char *const *config =
             STRINGS("gcstress0xc", "gcstress0xf", "jitstress_random", "own",
                     "zapdisable_jitstressregs8", "tailcallstress", "forcerelocs");
         *config; config++) {
        assert_why(project, "r", *config, "*needs a Checked build*");
        assert_why(project, "c", *config, "testable");
        assert_why(project, "w", *config, "testable");
    }
    assert_why(project, "r", "gcstress0x3_heapverify1_zapdisable_jitminopts_off", "testable");

    g_autofree char *bare = g_build_filename(folder, "bare", NULL);
    run_shell(bare, "cp dotnet vm");
    g_autoptr(Project) other = load(
        bare, "test = [{command = './dotnet'}, {command = './vm'}]\n[image]\nfolder = '../root'\n");
    assert_why(other, "dotnet", "jitstress2", "*no libclrjit.so to tell by*");
    assert_why(other, "vm", "gcstress0xc", "testable");
}

int main(int argc, char **argv)
{
    support_init(&argc, &argv);
    g_test_add_func("/matrix/mistakes", mistakes_name_place_cause_and_remedy);
    g_test_add_func("/matrix/cells", cells_are_the_product_less_excludes);
    g_test_add_func("/matrix/globs", globs_find_tests_in_builds);
    g_test_add_func("/matrix/own-architecture", a_silent_matrix_takes_each_programs_architecture);
    g_test_add_func("/matrix/presets", presets_join);
    g_test_add_func("/matrix/prefixes", variables_have_both_prefixes);
    g_test_add_func("/matrix/layers", settings_come_in_layers);
    g_test_add_func("/matrix/shell", file_names_stay_text_in_a_shell);
    g_test_add_func("/matrix/mounts", paths_outside_are_mounted);
    g_test_add_func("/matrix/cannot-start", programs_that_cannot_start_have_a_reason);
    g_test_add_func("/matrix/release-coreclr", a_release_coreclr_is_not_stressed);
    return g_test_run();
}
