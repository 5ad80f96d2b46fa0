#include "workers/processes/framework_check.h"

#include "base/list.h"
#include "base/text.h"
#include "jobs/go_test.h"
#include "jobs/wrapper_programs.h"

/* Of gtest, Go, Catch2 and pytest. */
static const char listing_options[] =
    " --gtest_list_tests --gtest_list_tests=1 --gtest_list_tests=true -test.list --list-tests "
    "--collect-only ";

static bool only_lists(const Job *job, const RunProcess *process)
{
    const char *variable = g_environ_getenv(process->env ?: job->env, "GTEST_LIST_TESTS");
    for (char **word = process->argv; *word; word++)
        if (wrapper_list_has(listing_options, *word) || g_str_has_prefix(*word, "-test.list="))
            return true;
    return variable && !g_str_equal(variable, "0");
}

/* A script may list the tests in order to run them, so only the last program counts, and only if it
 * was never run in another way. */
static const RunProcess *find_lister(const Job *job, const ProcessList *processes)
{
    const RunProcess *last = NULL;
    each_in (const RunProcess, process, processes->all)
        if (run_process_is_program(process))
            last = process;
    each_in (const RunProcess, process, processes->all)
        if (last && g_str_equal(run_process_name(process), run_process_name(last)) &&
            !only_lists(job, process))
            return NULL;
    return last;
}

static bool is_quiet_go_test(const Job *job, const RunProcess *process, const char *view)
{
    if (!run_process_is_program(process) || !g_str_has_suffix(process->path, ".test") ||
        go_test_sets_verbosity(process->argv))
        return false;
    const char *folder = g_environ_getenv(process->env, "PWD");
    g_autofree char *path =
        g_canonicalize_filename(process->path, folder && *folder == '/' ? folder : job->folder);
    return go_test_is_program(job,
                              path + (view && g_str_has_prefix(path, view) ? strlen(view) : 0));
}

char *framework_check_why_untested(const Job *job, const ProcessList *processes, const char *view)
{
    /* Such a job expects no cases, as when farm itself asks for a list of them. */
    if (g_strcmp0(job->rules.results, "none") == 0)
        return NULL;
    const RunProcess *lister = processes->cut_off ? NULL : find_lister(job, processes);
    if (lister) {
        g_autofree char *name = text_printable(run_process_name(lister));
        return g_strdup_printf("%s only listed its tests, and ran none", name);
    }
    each_in (const RunProcess, process, processes->all) {
        if (!is_quiet_go_test(job, process, view))
            continue;
        g_autofree char *name = text_printable(run_process_name(process));
        return g_strdup_printf("Go does not say whether every test skipped; run it as `%s -test.v`",
                               name);
    }
    return NULL;
}
