#include "workers/run_results.h"

#include "base/list.h"
#include "jobs/results/results.h"
#include "triage/log/log_cases.h"

/* A file that cannot be read may hold failures, so it fails the run. */
static void add_results(Results *all, const char *name, const char *data, size_t size)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Results) part = results_new();
    if (!results_read(part, name, data, size, &error))
        results_add_problem(all, "cannot read its results: %s", error->message);
    else if (part->problem)
        results_add_problem(all, "%s", part->problem);
    all->complete &= part->complete;
    g_ptr_array_extend_and_steal(all->cases, g_ptr_array_ref(part->cases));
}

/* Only files that this run wrote count. One that was already there is from an earlier run. */
static void add_files(Results *all, const Execution *execution, const char *glob)
{
    g_autoptr(GPtrArray) paths = execution_find(execution, glob);
    bool any_empty = false;
    each_in (const char, path, paths) {
        const char *name = strrchr(path, '/') + 1;
        g_auto(Fd) fd = execution_open(execution, path);
        g_autoptr(GMappedFile) file = fd < 0 ? NULL : g_mapped_file_new_from_fd(fd, FALSE, NULL);
        if (file)
            add_results(all, name, g_mapped_file_get_contents(file),
                        g_mapped_file_get_length(file));
        else
            results_add_problem(all, "cannot open its results file %s", name);
        any_empty |= file && !g_mapped_file_get_length(file);
    }
    /* Beside files that hold cases, an empty one was cut off. */
    all->complete &= !any_empty || !all->cases->len;
    if (paths->len == 0)
        all->untested = g_strdup_printf("it wrote no results file %s", glob);
}

static Results *read_log(const OutcomeRules *rules, const Execution *execution, GBytes *output)
{
    int code = execution->result.exit_code;
    bool exited = execution->finish == FINISH_EXITED && !execution->result.signal;
    bool passed = false;
    for (guint i = 0; exited && i < rules->pass_codes->len; i++)
        passed |= g_array_index(rules->pass_codes, int, i) == code;
    g_autoptr(Results) results =
        log_cases_read(g_bytes_get_data(output, NULL), g_bytes_get_size(output),
                       passed           ? 0
                       : exited && code ? code
                                        : -1);
    /* A user who lists a framework's failing status among the passing ones expects failed cases. */
    bool is_tolerated = passed && code != 0 && results && !results->untested;
    return is_tolerated ? NULL : g_steal_pointer(&results);
}

Results *run_results_read(const OutcomeRules *rules, const Execution *execution, GBytes *output)
{
    const char *glob = outcome_rules_results(rules);
    bool optional = glob != rules->results;
    g_autoptr(GPtrArray) written = optional ? execution_find(execution, glob) : NULL;
    if (!glob || (optional && !written->len))
        return read_log(rules, execution, output);
    if (g_str_equal(rules->results, "none"))
        return NULL;
    Results *all = results_new();
    all->complete = true;
    if (g_str_equal(rules->results, "-"))
        add_results(all, "its output", g_bytes_get_data(output, NULL), g_bytes_get_size(output));
    else
        add_files(all, execution, glob);
    if (all->complete)
        results_note_untested(all);
    return all;
}
