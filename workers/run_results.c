#include "workers/run_results.h"

#include "base/list.h"
#include "jobs/results/results.h"

static void add_results(Results *all, const char *name, const char *data, size_t size)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Results) results = results_parse(name, data, size, &error);
    all->complete = all->complete && results && results->complete;
    if (results)
        g_ptr_array_extend_and_steal(all->cases, g_ptr_array_ref(results->cases));
    else if (!all->untested)
        all->untested = g_strdup(error->message);
}

/* Only files that this run wrote count. One that was already there is from an earlier run. */
static void add_files(Results *all, const Execution *execution, const char *glob)
{
    g_autoptr(GPtrArray) paths = execution_find(execution, glob);
    each_in (const char, path, paths) {
        g_auto(Fd) fd = execution_open(execution, path);
        g_autoptr(GMappedFile) file = fd < 0 ? NULL : g_mapped_file_new_from_fd(fd, FALSE, NULL);
        add_results(all, strrchr(path, '/') + 1, file ? g_mapped_file_get_contents(file) : NULL,
                    file ? g_mapped_file_get_length(file) : 0);
    }
    if (paths->len == 0)
        all->untested = g_strdup_printf("it wrote no results file %s", glob);
}

Results *run_results_read(const OutcomeRules *rules, const Execution *execution, GBytes *output)
{
    if (!rules->results)
        return NULL;
    Results *all = results_new();
    all->complete = true;
    if (g_str_equal(rules->results, "-"))
        add_results(all, "its output", g_bytes_get_data(output, NULL), g_bytes_get_size(output));
    else
        add_files(all, execution, rules->results);
    if (all->cases->len == 0 && !all->untested)
        all->untested = g_strdup("its results hold no cases");
    else if (!all->untested && results_count(all, OUTCOME_SKIP) == all->cases->len)
        all->untested = g_strdup("every case was skipped");
    all->complete = all->complete && all->cases->len > 0;
    return all;
}
