#include "jobs/discover/ctest.h"

#include "base/error.h"
#include "base/files.h"
#include "base/list.h"
#include "base/process.h"

static const json_t *property(const json_t *test, const char *name)
{
    const json_t *properties = json_object_get(test, "properties");
    for (size_t i = 0; i < json_array_size(properties); i++)
        if (g_strcmp0(json_get_text(json_array_get(properties, i), "name"), name) == 0)
            return json_object_get(json_array_get(properties, i), "value");
    return NULL;
}

/* In CMake's dialect a brace is itself, and so is any character after a backslash. Within [ ] a
 * backslash is itself too. */
static void append_as_pcre(GString *pattern, const char *source)
{
    const char *set = NULL; /* The first member of the [ ] that is open. */
    for (const char *at = source; *at; at++) {
        bool escaped = !set && *at == '\\' && at[1];
        at += escaped;
        if (escaped ? !g_ascii_isalnum(*at) : strchr(set ? "\\[" : "{}", *at) != NULL)
            g_string_append_c(pattern, '\\');
        g_string_append_c(pattern, *at);
        if (!escaped && !set && *at == '[')
            set = at + 1 + (at[1] == '^');
        else if (set && *at == ']' && at > set)
            set = NULL;
    }
}

/* One pattern that matches where any of the property's does; NULL if it has none. */
static char *read_patterns(const json_t *test, const char *name)
{
    g_auto(GStrv) sources = json_to_strv(property(test, name));
    if (!*sources)
        return NULL;
    GString *pattern = g_string_new("(?s-m)");
    for (char **source = sources; *source; source++) {
        g_string_append(pattern, source == sources ? "" : "|");
        append_as_pcre(pattern, *source);
    }
    return g_string_free(pattern, FALSE);
}

/* CHANGE is NAME=operation:value, from ENVIRONMENT_MODIFICATION. */
static void modify_env(GStrv *env, const char *change)
{
    g_auto(GStrv) parts = g_regex_split_simple("^([^=]+)=(\\w+):", change, G_REGEX_RAW, 0);
    if (g_strv_length(parts) < 3)
        return;
    const char *name = parts[1];
    const char *operation = parts[2];
    const char *value = parts[3] ?: "";
    const char *before = g_environ_getenv(*env, name)
                             ?: g_str_equal(name, "PATH") ? "/usr/bin:/bin"
                                                          : "";
    const char *separator = !*before                                ? ""
                            : g_str_has_prefix(operation, "path_")  ? ":"
                            : g_str_has_prefix(operation, "cmake_") ? ";"
                                                                    : "";
    g_autofree char *after =
        g_str_has_suffix(operation, "_append")    ? g_strconcat(before, separator, value, NULL)
        : g_str_has_suffix(operation, "_prepend") ? g_strconcat(value, separator, before, NULL)
        : g_str_equal(operation, "set")           ? g_strdup(value)
                                                  : NULL;
    *env = after ? g_environ_setenv(*env, name, after, TRUE) : g_environ_unsetenv(*env, name);
}

static void read_env(DeclaredTest *test, const json_t *json)
{
    g_auto(GStrv) settings = json_to_strv(property(json, "ENVIRONMENT"));
    g_auto(GStrv) changes = json_to_strv(property(json, "ENVIRONMENT_MODIFICATION"));
    for (char **setting = settings; *setting; setting++) {
        g_auto(GStrv) pair = g_strsplit(*setting, "=", 2);
        if (pair[0] && *pair[0] && pair[1])
            test->env = g_environ_setenv(test->env, pair[0], pair[1], TRUE);
    }
    for (char **change = changes; *change; change++)
        modify_env(&test->env, *change);
}

static void read_test(DeclaredTest *test, const json_t *json)
{
    g_auto(GStrv) command = json_to_strv(json_object_get(json, "command"));
    declared_test_set_command(test, command);
    read_env(test, json);
    test->timeout = (Micros)(MAX(json_number_value(property(json, "TIMEOUT")), 0) * SECOND);
    test->must_fail = json_is_true(property(json, "WILL_FAIL"));
    test->skip_code = (int)json_integer_value(property(json, "SKIP_RETURN_CODE"));
    test->pass_pattern = read_patterns(json, "PASS_REGULAR_EXPRESSION");
    test->fail_pattern = read_patterns(json, "FAIL_REGULAR_EXPRESSION");
    test->skip_pattern = read_patterns(json, "SKIP_REGULAR_EXPRESSION");
}

/* CTest has already added the tests that set up a fixture to the DEPENDS of those that use it. */
static void read_needs(GHashTable *by_name, const json_t *json)
{
    DeclaredTest *test = g_hash_table_lookup(by_name, json_get_text(json, "name") ?: "");
    g_auto(GStrv) names = json_to_strv(property(json, "DEPENDS"));
    for (char **name = names; test && *name; name++)
        if (g_hash_table_contains(by_name, *name))
            g_ptr_array_add(test->needs, g_hash_table_lookup(by_name, *name));
}

/* CTest writes a log where it is started, so it is started beside the build and pointed at it. */
static json_t *ask_ctest(const char *folder, Cancel *cancel, GError **error)
{
    g_autofree char *listing = g_build_filename(folder, "CTestTestfile.cmake", NULL);
    if (!g_file_test(listing, G_FILE_TEST_EXISTS)) {
        error_format(error, ERROR_NOT_FOUND,
                     "there is no %s; configure the build there, with its tests enabled", listing);
        return NULL;
    }
    g_autofree char *scratch = g_dir_make_tmp("farm-ctest-XXXXXX", error);
    if (!scratch)
        return NULL;
    g_autofree char *pointer = g_build_filename(scratch, "CTestTestfile.cmake", NULL);
    g_autofree char *text = g_strdup_printf("subdirs([==[%s]==])\n", folder);
    ProcessSpec spec = {
        .argv = STRINGS("ctest", "--show-only=json-v1"), .folder = scratch, .timeout = 10 * MINUTE};
    g_autofree char *output = files_write(pointer, text, strlen(text), error)
                                  ? process_output(&spec, cancel, error)
                                  : NULL;
    files_remove(scratch, NULL);
    return output ? json_parse(output, strlen(output), error) : NULL;
}

GPtrArray *ctest_read_tests(const char *folder, Cancel *cancel, GError **error)
{
    g_autoptr(json_t) json = ask_ctest(folder, cancel, error);
    if (!json)
        return NULL;
    const json_t *listed = json_object_get(json, "tests");
    GPtrArray *tests = list_new(declared_test_free);
    g_autoptr(GHashTable) by_name = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);

    for (size_t i = 0; i < json_array_size(listed); i++) {
        const json_t *item = json_array_get(listed, i);
        const char *name = json_get_text(item, "name");
        if (!name || json_is_true(property(item, "DISABLED")))
            continue;
        DeclaredTest *test = declared_test_add(
            tests, name, json_string_value(property(item, "WORKING_DIRECTORY")) ?: folder);
        read_test(test, item);
        g_hash_table_insert(by_name, g_strdup(name), test);
    }
    for (size_t i = 0; i < json_array_size(listed); i++)
        read_needs(by_name, json_array_get(listed, i));
    declared_tests_make_names_unique(tests);
    return tests;
}
