#include "jobs/discover/declared_test.h"

#include "base/list.h"
#include "base/process.h"
#include "base/text.h"

DeclaredTest *declared_test_add(GPtrArray *tests, const char *name, const char *folder)
{
    DeclaredTest *test = g_new(DeclaredTest, 1);
    *test = (DeclaredTest){.name = g_strdup(name),
                           .command = g_new0(char *, 1),
                           .folder = g_strdup(folder),
                           .env = g_new0(char *, 1),
                           .needs = g_ptr_array_new()};
    g_ptr_array_add(tests, test);
    return test;
}

void declared_test_free(DeclaredTest *test)
{
    g_free(test->name);
    g_strfreev(test->command);
    g_free(test->folder);
    g_strfreev(test->env);
    g_free(test->pass_pattern);
    g_free(test->fail_pattern);
    g_free(test->skip_pattern);
    g_ptr_array_unref(test->needs);
    g_free(test);
}

static bool is_emulator(const char *program)
{
    g_autofree char *name = g_path_get_basename(program);
    return g_regex_match_simple("^(" BUILD_EMULATOR_NAME
                                "|qemu-(arm|aarch64|i386|x86_64)(-static)?)$",
                                name, G_REGEX_RAW, 0);
}

static bool is_program_file(const char *path)
{
    return g_file_test(path, G_FILE_TEST_IS_REGULAR) &&
           g_file_test(path, G_FILE_TEST_IS_EXECUTABLE);
}

/* A build system names a tool such as python3 by the path at which the host has it. The guest has
 * its own, built for its architecture. */
static char *guest_name_of(const char *program)
{
    g_autofree char *name = g_path_get_basename(program);
    g_autofree char *on_path = g_find_program_in_path(name);
    bool is_hosts = g_strcmp0(on_path, program) == 0 || g_str_equal(name, "python3");
    return g_strdup(is_hosts ? name : program);
}

void declared_test_set_command(DeclaredTest *test, GStrv words)
{
    if (words[0] && is_emulator(words[0]))
        for (words++; *words && !is_program_file(*words);)
            words++;
    g_strfreev(test->command);
    test->command = g_strdupv(words);
    if (words[0]) {
        g_free(test->command[0]);
        test->command[0] = guest_name_of(words[0]);
    }
}

void declared_tests_make_names_unique(GPtrArray *tests)
{
    g_autoptr(GHashTable) counts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    each_in (DeclaredTest, test, tests) {
        guint count = GPOINTER_TO_UINT(g_hash_table_lookup(counts, test->name)) + 1;
        char *name = test->name;
        test->name = count > 1 ? g_strdup_printf("%s #%u", name, count) : g_strdup(name);
        g_hash_table_replace(counts, name, GUINT_TO_POINTER(count));
    }
}

bool declared_test_is_plain(const DeclaredTest *test)
{
    return !test->must_fail && !test->pass_pattern && !test->needs->len;
}

static void add_pattern(GStrv *patterns, const char *pattern)
{
    if (!pattern)
        return;
    guint count = *patterns ? g_strv_length(*patterns) : 0;
    *patterns = g_renew(char *, *patterns, count + 2);
    (*patterns)[count] = g_strdup(pattern);
    (*patterns)[count + 1] = NULL;
}

/* With 126 or 127 the program never started, which is not the failure that was expected. */
static void pass_from(GArray *codes, int first, const DeclaredTest *test)
{
    g_array_set_size(codes, 0);
    for (int code = first; code <= 255; code++)
        if (code != 126 && code != 127 &&
            (!code || (code != test->skip_code && code != test->error_code)))
            g_array_append_val(codes, code);
}

void declared_test_set_rules(const DeclaredTest *test, OutcomeRules *rules)
{
    /* A test that must fail has its patterns' meanings swapped. */
    const char *wanted = test->must_fail ? test->fail_pattern : test->pass_pattern;
    const char *unwanted = test->must_fail ? test->pass_pattern : test->fail_pattern;
    bool by_output = test->pass_pattern || wanted;
    add_pattern(&rules->pass_patterns, wanted);
    add_pattern(&rules->fail_patterns, test->must_fail && wanted ? NULL : unwanted);
    add_pattern(&rules->skip_patterns, test->skip_pattern);
    add_pattern(&rules->expected_crashes, test->must_fail && test->may_crash ? "." : NULL);
    if (test->skip_code)
        g_array_append_val(rules->skip_codes, test->skip_code);
    if (by_output || test->must_fail)
        pass_from(rules->pass_codes, !by_output, test);
    if (by_output || test->must_fail || test->prints_tap) {
        g_free(rules->results);
        rules->results = g_strdup(by_output || test->must_fail ? "none" : "-");
    }
}

/* Whether they pass is judged in their own runs, and what they print must not match this test's
 * patterns. */
static void add_needs(const DeclaredTest *test, GPtrArray *added, GString *script)
{
    each_in (DeclaredTest, need, test->needs) {
        if (g_ptr_array_find(added, need, NULL) || !*need->command)
            continue;
        g_ptr_array_add(added, need);
        add_needs(need, added, script);
        g_autofree char *folder = text_shell_join(STRINGS(need->folder));
        g_autofree char *env = text_shell_join((const char *const *)need->env);
        g_autofree char *command = text_shell_join((const char *const *)need->command);
        g_string_append_printf(script, "(cd %s && exec env %s %s) >/dev/null 2>&1\n", folder, env,
                               command);
    }
}

void declared_test_wrap_command(const DeclaredTest *test, Job *job)
{
    bool may_crash = test->must_fail && test->may_crash;
    if (!test->needs->len && !may_crash)
        return;
    g_autoptr(GString) script = g_string_new(NULL);
    g_autoptr(GPtrArray) added = g_ptr_array_new();
    g_ptr_array_add(added, (DeclaredTest *)test);
    add_needs(test, added, script);
    /* The first process's own signal always fails a run, so there the shell stays. */
    g_string_append(script, may_crash ? "\"$@\"; exit $?" : "exec \"$@\"");

    g_autoptr(GStrvBuilder) command = g_strv_builder_new();
    g_strv_builder_add_many(command, "/bin/sh", "-c", script->str, "sh", NULL);
    g_strv_builder_addv(command, (const char **)job->command);
    g_strfreev(job->command);
    job->command = g_strv_builder_end(command);
}
