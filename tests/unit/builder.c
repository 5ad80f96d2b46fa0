#include "jobs/build/builder.h"
#include "base/toml_parse.h"
#include "jobs/build/cache.h"
#include "jobs/project/build_spec.h"
#include "tests/support/support.h"

#define PROJECT "[project]\nrepo = 'vm'\n"
#define STEP(name, script)                                                                         \
    "[[build.step]]\nname = '" name "'\ncommand = 'echo " name " >>\"$FARM_PROJECT/ran\"; " script \
    "'\n"
#define CASE(name) static void name(Fixture *fixture, G_GNUC_UNUSED const void *state)
#define AT(...) ((BuildRequest){.sha = __VA_ARGS__})

typedef struct {
    char *folder;
    char *state;
    Project project;
    Builder *builder;
} Fixture;

static Flavour plain = {.name = (char *)"default"};
static const Variant arm = {ARCH_ARM32, &plain};
static const Variant x86 = {ARCH_X86_32, &plain};

static void configure(Fixture *fixture, const char *text)
{
    g_autoptr(GError) error = NULL;
    g_clear_pointer(&fixture->builder, builder_free);
    g_clear_pointer(&fixture->project.build, build_spec_free);
    g_autoptr(Toml) root = toml_parse("farm.toml", text, strlen(text), &error);
    g_assert_no_error(error);
    build_spec_read(root, fixture->folder, &fixture->project.build, &error);
    g_assert_no_error(error);
    fixture->builder = builder_new(&fixture->project, fixture->state, &error);
    g_assert_no_error(error);
    builder_fetch(fixture->builder, NULL, &error);
    g_assert_no_error(error);
}

/* Three commits, a day apart: the first makes src/a and lib/b, then each changes one. */
CASE(set_up)
{
    fixture->folder = support_folder();
    fixture->project.test_groups = g_ptr_array_new();
    fixture->state = g_build_filename(fixture->folder, state, NULL);
    g_free(support_shell(fixture->folder,
                         "on() { git add -A; GIT_COMMITTER_DATE=2020-01-$1:00Z git commit -qm x; };"
                         "git init -q omr; git init -q vm; cd vm; mkdir src lib;"
                         "echo a1 >src/a; echo b1 >lib/b; on 01T12:00; echo b2 >lib/b; on 02T12:00;"
                         "echo a2 >src/a; on 03T12:00; cd ../omr;"
                         "for day in 1 2 4; do echo o$day >o; on 0${day}T06:00; done"));
}

CASE(tear_down)
{
    builder_free(fixture->builder);
    build_spec_free(fixture->project.build);
    g_ptr_array_unref(fixture->project.test_groups);
    g_free(fixture->state);
    g_free(fixture->folder);
}

static Build *build(Fixture *fixture, BuildRequest request)
{
    g_autoptr(GError) error = NULL;
    Build *built = builder_request(fixture->builder, &request, NULL, &error);
    g_assert_no_error(error);
    return built;
}

/* EXPECTED is what the build's files hold, then the steps that have run since the last call. */
static void assert_builds(Fixture *fixture, BuildRequest request, const char *expected)
{
    g_autoptr(Build) built = build(fixture, request);
    g_assert_cmpstr(built->problem, ==, NULL);
    g_autofree char *got = support_shell(
        fixture->folder, "touch ran; echo $(cat %s/*) / $(cat ran); rm ran", built->folder);
    g_assert_cmpstr(got, ==, expected);
}

CASE(test_each_step_has_its_own_key)
{
#define LIB STEP("lib", "cp lib/b $FARM_OUT") "shared = true\npaths = ['./lib/']\n"
#define VM                                                                                         \
    STEP("vm", "echo $(cat src/a $FARM_OUT_LIB/b) $FARM_ARCH >$FARM_OUT/a") "paths = '!lib'\n"
#define TESTS STEP("tests", "cp src/a $FARM_OUT/t") "tests = true\nshared = true\nneeds = []\n"
    configure(fixture, PROJECT LIB VM TESTS);
    assert_builds(fixture, AT("HEAD", arm), "a2 b2 arm32 b2 a2 / lib vm tests");
    assert_builds(fixture, AT("HEAD", arm, .effort = EFFORT_LOOK), "a2 b2 arm32 b2 a2 /");
    assert_builds(fixture, AT("HEAD", x86), "a2 b2 x86-32 b2 a2 / vm");
    assert_builds(fixture, AT("HEAD~", arm, .tests_at = "HEAD"), "a1 b2 arm32 b2 a2 / vm");
    assert_builds(fixture, AT("HEAD~2", arm), "a1 b1 arm32 b1 a1 / lib vm tests");
}

CASE(test_a_mistyped_path_never_gives_a_stale_build)
{
    configure(fixture, PROJECT STEP("vm", "cp src/a $FARM_OUT") "paths = ['lib', 'scr']");
    assert_builds(fixture, AT("HEAD~", arm), "a1 / vm");
    assert_builds(fixture, AT("HEAD", arm), "a2 / vm");
}

CASE(test_trees_are_clean_unless_incremental)
{
#define APPEND(name) STEP(name, "echo $(cat src/a)$BOX >>seen; cp seen $FARM_OUT/" name)
    configure(fixture,
              PROJECT APPEND("clean") APPEND("kept") "incremental = true\n"
                                                     "container = 'env -i PATH=/bin BOX=-{arch}'");
    assert_builds(fixture, AT("HEAD~", arm), "a1 a1-arm32 / clean kept");
    assert_builds(fixture, AT("HEAD", arm), "a2 a1-arm32 a2-arm32 / clean kept");
}

static void assert_fails(Fixture *fixture, const char *problem, bool cached)
{
    g_autoptr(Build) built = build(fixture, AT("HEAD", arm));
    g_assert_null(built->folder);
    g_assert_true(g_pattern_match_simple(problem, built->problem));
    g_assert_true(g_file_test(built->log, G_FILE_TEST_EXISTS));
    g_assert_cmpint(built->cached, ==, cached);
}

CASE(test_only_the_commits_failures_are_cached)
{
    configure(fixture, PROJECT "[build]\ncommand = '''echo a.c:1: error: no\nfalse\ntrue'''");
    assert_fails(fixture, "the build failed with status 1: a.c:1: error: no", false);
    assert_fails(fixture, "*error: no", true);
    configure(fixture, PROJECT "[build]\ncommand = 'no-such-compiler || exit 2'");
    assert_fails(fixture, "*not found", false);
    assert_fails(fixture, "*not found", false);
    configure(fixture, PROJECT "[build]\ncommand = 'sleep 600'\ntimeout = '20ms'");
    assert_fails(fixture, "*timed out*", false);
    assert_fails(fixture, "*timed out*", true);
    configure(fixture, PROJECT "[build]\ncommand = 'sleep 600'\ntimeout = '40ms'");
    assert_fails(fixture, "*timed out*", false);
}

CASE(test_prebuilt_builds_stand_for_the_product)
{
#define FETCH "[build]\nfetch = 'cp ci/$FARM_COMMIT $FARM_OUT/a'\n"
#define COPY(name, file) STEP(name, "cp " file " $FARM_OUT")
    configure(fixture, PROJECT FETCH COPY("vm", "src/a") COPY("tests", "lib/b") "tests = true");
    g_autofree char *first = support_shell(
        fixture->folder, "mkdir ci; echo fetched >ci/$(git -C vm rev-parse HEAD~);"
                         "echo registered >a; tar czf a.tgz a; git -C vm rev-parse HEAD~2");
    g_autofree char *archive = g_build_filename(fixture->folder, "a.tgz", NULL);
    g_assert_true(builder_register(fixture->builder, first, arm, archive, NULL));
    assert_builds(fixture, AT("HEAD~2", arm, .effort = EFFORT_FETCH), "registered b1 / tests");
    assert_builds(fixture, AT("HEAD~", arm, .effort = EFFORT_FETCH), "fetched b2 / tests");

    g_autoptr(GError) error = NULL;
    BuildRequest tip = AT("HEAD", arm, .effort = EFFORT_FETCH);
    g_assert_null(builder_request(fixture->builder, &tip, NULL, &error));
    g_assert_error(error, FARM_ERROR, ERROR_NOT_FOUND);
    assert_builds(fixture, AT("HEAD", arm), "a2 b2 / vm tests");
}

CASE(test_other_repositories_match_by_date)
{
#define OMR "[[repo]]\nname = 'omr'\nrepo = 'omr'\npath = 'deps/omr'\n"
    configure(fixture, PROJECT OMR STEP("vm", "cp src/a deps/omr/o $FARM_OUT"));
    assert_builds(fixture, AT("HEAD", arm), "a2 o4 / vm");
    assert_builds(fixture, AT("HEAD~", arm), "a1 o2 / vm");
    assert_builds(fixture, AT("HEAD~2", arm), "a1 o1 / vm");
}

CASE(test_a_build_in_use_is_not_dropped)
{
    configure(fixture, PROJECT STEP("vm", "cp src/a $FARM_OUT"));
    Build *built = build(fixture, AT("HEAD", arm));
    g_autoptr(GPtrArray) list = build_cache_list(fixture->state);
    const char *key = ((const CachedBuild *)list->pdata[0])->key;
    g_assert_false(build_cache_drop(fixture->state, key));
    build_free(built);
    g_assert_true(build_cache_drop(fixture->state, key));
    assert_builds(fixture, AT("HEAD", arm), "a2 / vm vm");
}

static void test_mistakes_name_their_place(void)
{
    static const char *const cases[][2] = {
        {"[build]\ncommand = 'x'", "farm.toml:1:*set repo in [project]"},
        {PROJECT, "farm.toml:2:*needs a [build]*"},
        {PROJECT "[build]\ncomand = 'x'", "farm.toml:4:*did you mean 'command'?"},
        {PROJECT STEP("vm", "") STEP("VM", ""), "farm.toml:7:*already taken"},
        {PROJECT STEP("native", "") STEP("b", "") "needs = 'nativ'", "*did you mean 'native'?"},
        {PROJECT STEP("a", "") STEP("b", "") "shared = true\nneeds = 'a'", "*only need shared*"},
        {PROJECT STEP("a", "") "paths = '../x'", "farm.toml:6:*not a path inside*"},
        {PROJECT STEP("../a", ""), "farm.toml:4:*a name is*"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(GError) error = NULL;
        g_autoptr(Toml) root = toml_parse("farm.toml", cases[i][0], strlen(cases[i][0]), NULL);
        BuildSpec *build_spec = NULL;
        g_assert_false(build_spec_read(root, "/", &build_spec, &error));
        if (!g_pattern_match_simple(cases[i][1], error->message))
            g_error("case %zu: %s", i, error->message);
    }
}

int main(int argc, char **argv)
{
    support_init(&argc, &argv);
    g_autofree char *cache = support_folder();
    g_setenv("FARM_CACHE", cache, TRUE);
#define ADD(name, state, test) g_test_add("/builder/" name, Fixture, state, set_up, test, tear_down)
    ADD("keys", ".farm", test_each_step_has_its_own_key);
    ADD("spaces", "my färm/.farm", test_each_step_has_its_own_key);
    ADD("mistyped", ".farm", test_a_mistyped_path_never_gives_a_stale_build);
    ADD("trees", ".farm", test_trees_are_clean_unless_incremental);
    ADD("failures", ".farm", test_only_the_commits_failures_are_cached);
    ADD("prebuilt", ".farm", test_prebuilt_builds_stand_for_the_product);
    ADD("repositories", ".farm", test_other_repositories_match_by_date);
    ADD("in-use", ".farm", test_a_build_in_use_is_not_dropped);
    g_test_add_func("/builder/mistakes", test_mistakes_name_their_place);
    return g_test_run();
}
