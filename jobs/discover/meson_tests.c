#include "jobs/discover/meson_tests.h"

#include "base/error.h"
#include "base/files.h"
#include "base/list.h"
#include "base/process.h"
#include "base/resources.h"

enum {
    LARGEST_LISTING = 256 << 20,
    SKIP_CODE = 77,
    ERROR_CODE = 99,
};

static json_t *read_introspection(const char *folder, GError **error)
{
    g_autofree char *path = g_build_filename(folder, "meson-info/intro-tests.json", NULL);
    size_t size = 0;
    g_autofree char *text = files_read(path, LARGEST_LISTING, &size, error);
    return text ? json_parse(text, size, error) : NULL;
}

static json_t *read_expected_failures(const char *folder, Cancel *cancel, GError **error)
{
    ProcessSpec spec = {.argv =
                            STRINGS("meson", "runpython", "-c",
                                    resources_find("jobs/data/meson_should_fail.py")->data, folder),
                        .timeout = 10 * MINUTE};
    g_autofree char *output = process_output(&spec, cancel, error);
    return output ? json_parse(output, strlen(output), error) : NULL;
}

static bool is_among(const json_t *failures, const json_t *test)
{
    for (size_t i = 0; i < json_array_size(failures); i++) {
        const json_t *failure = json_array_get(failures, i);
        if (json_equal(json_array_get(failure, 0), json_object_get(test, "name")) &&
            json_equal(json_array_get(failure, 1), json_object_get(test, "suite")))
            return true;
    }
    return false;
}

/* A suite is "project" or "project:suite". Tests in different suites often share a name. */
static char *name_of(const json_t *test)
{
    const char *suite = json_string_value(json_array_get(json_object_get(test, "suite"), 0));
    const char *colon = suite ? strchr(suite, ':') : NULL;
    return g_build_path("/", colon ? colon + 1 : "", json_get_text(test, "name") ?: "test", NULL);
}

static void read_test(DeclaredTest *test, const json_t *json)
{
    g_auto(GStrv) command = json_to_strv(json_object_get(json, "cmd"));
    declared_test_set_command(test, command);
    const char *name;
    json_t *value;
    json_object_foreach (json_object_get(json, "env"), name, value) {
        if (json_is_string(value) && !g_str_equal(name, "MESON_EXE_WRAPPER"))
            test->env = g_environ_setenv(test->env, name, json_string_value(value), TRUE);
    }
    test->timeout = MAX(json_get_int(json, "timeout"), 0) * SECOND;
    test->skip_code = SKIP_CODE;
    test->error_code = ERROR_CODE;
    test->may_crash = true;
    test->prints_tap = g_strcmp0(json_get_text(json, "protocol"), "tap") == 0;
}

GPtrArray *meson_tests_read(const char *folder, Cancel *cancel, GError **error)
{
    g_autoptr(json_t) listed = read_introspection(folder, error);
    g_autoptr(json_t) failures = listed ? read_expected_failures(folder, cancel, error) : NULL;
    if (!failures)
        return NULL;

    GPtrArray *tests = list_new(declared_test_free);
    for (size_t i = 0; i < json_array_size(listed); i++) {
        const json_t *item = json_array_get(listed, i);
        g_autofree char *name = name_of(item);
        DeclaredTest *test =
            declared_test_add(tests, name, json_get_text(item, "workdir") ?: folder);
        read_test(test, item);
        test->must_fail = is_among(failures, item);
        if (test->must_fail && test->prints_tap)
            test->fail_pattern = g_strdup("^not ok\\b(?!.*# *(?i:todo|skip))");
    }
    declared_tests_make_names_unique(tests);
    return tests;
}
