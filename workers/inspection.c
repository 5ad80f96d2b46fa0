#include "workers/inspection.h"

#include <sys/wait.h>

#include "base/list.h"
#include "base/pattern.h"
#include "jobs/guest.h"
#include "jobs/wrapper_programs.h"
#include "workers/processes/config_check.h"
#include "workers/processes/framework_check.h"
#include "workers/processes/runtime_check.h"
#include "workers/processes/sanitizer_output.h"
#include "workers/processes/shell_errors.h"

struct Inspector {
    const Job *job;
    char *first_program;
    GPtrArray *expected; /* Pattern */
    /* A script may send a program's output to a file, and so may a sanitizer's log_path. */
    bool searches_files;
    RuntimeCheck *runtime_check;
};

struct Inspection {
    const Inspector *inspector;
    const Execution *execution;
    GBytes *output;
    ProcessList *processes;
    GPtrArray *crashes;
};

Inspector *inspector_new(const Job *job, GError **error)
{
    Inspector *inspector = g_new(Inspector, 1);
    *inspector = (Inspector){job, guest_first_program(job), list_new(pattern_free), false,
                             runtime_check_new(job)};
    inspector->searches_files = wrapper_is_program(inspector->first_program);
    for (char **setting = job->env; *setting; setting++)
        inspector->searches_files |= g_pattern_match_simple("*SAN_OPTIONS=*log_path=*", *setting);
    if (!pattern_compile_all(job->rules.expected_crashes, inspector->expected, error))
        g_clear_pointer(&inspector, inspector_free);
    return inspector;
}

void inspector_free(Inspector *inspector)
{
    if (!inspector)
        return;
    runtime_check_free(inspector->runtime_check);
    g_free(inspector->first_program);
    g_ptr_array_unref(inspector->expected);
    g_free(inspector);
}

static bool is_declared(const Inspection *inspection, const char *description)
{
    each_in (const Pattern, pattern, inspection->inspector->expected)
        if (pattern_find(pattern, description, strlen(description), NULL))
            return true;
    return false;
}

Inspection *inspection_new(const Inspector *inspector, Execution *execution, GBytes *output)
{
    ProcessList *processes = process_list_read(inspector->job, inspector->first_program, execution);
    Inspection *inspection = g_new(Inspection, 1);
    *inspection =
        (Inspection){inspector, execution, output, processes,
                     crash_list_read(execution, processes, output, inspector->searches_files)};

    bool has_report = false;
    each_in (Crash, crash, inspection->crashes) {
        crash->expected = is_declared(inspection, crash->description);
        has_report |= crash->report && !crash->expected;
    }
    g_autofree char *refusal = has_report ? NULL : sanitizer_output_refusal(output);
    if (refusal && execution->finish != FINISH_UNTESTED)
        execution_end(execution, FINISH_UNTESTED,
                      g_strconcat("its sanitizer cannot work here: ", refusal, NULL));
    if (execution->finish != FINISH_EXITED)
        g_ptr_array_set_size(inspection->crashes, 0);
    return inspection;
}

void inspection_free(Inspection *inspection)
{
    process_list_free(inspection->processes);
    g_ptr_array_unref(inspection->crashes);
    g_free(inspection);
}

GPtrArray *inspection_crashes(const Inspection *inspection)
{
    return inspection->crashes;
}

bool inspection_blames_children(const Inspection *inspection)
{
    const Crash *crash = crash_list_first_unexpected(inspection->crashes);
    return crash && crash->in_child && !inspection->execution->result.signal;
}

const char *inspection_core(const Inspection *inspection)
{
    const Crash *crash = crash_list_first_unexpected(inspection->crashes);
    if (crash && (!crash->in_child || !inspection->execution->result.signal))
        return crash->core;
    /* A core is also left by a hang, and by signals that are no crash, such as SIGQUIT. */
    return inspection->crashes->len == 0 || inspection->execution->result.signal
               ? failure_evidence_find_core(inspection->execution)
               : NULL;
}

bool inspection_needs_formats(const Inspection *inspection)
{
    return shell_errors_find_exit(inspection->processes) != NULL;
}

/* Takes REASON. True, so that a rule can return it. */
static bool overrule(Judgement *judgement, Outcome outcome, char *reason)
{
    g_free(judgement->reason);
    judgement->outcome = outcome;
    judgement->reason = reason;
    judgement->run_failed = outcome_is_failure(outcome);
    /* Its cases must not count as passes either. */
    if (!judgement->run_failed)
        g_clear_pointer(&judgement->results, results_free);
    return true;
}

static bool revise_for_crash(const Inspection *inspection, Judgement *judgement, FailedRun *run)
{
    const Crash *crash = crash_list_first_unexpected(inspection->crashes);
    if (!crash)
        return false;
    run->crash = crash;
    each_in (const Crash, other, inspection->crashes)
        run->output_misleads |= other->expected;
    return overrule(judgement, OUTCOME_CRASH, g_strdup(crash->description));
}

static GPtrArray *find_start_errors(const Inspection *inspection, bool passed)
{
    const RunProcess *first = inspection->processes->all->pdata[0];
    return first->is_wrapper
               ? shell_errors_find_starts(inspection->inspector->job, inspection->processes,
                                          inspection->output, passed)
               : g_ptr_array_new();
}

static bool blame_image(Judgement *judgement, const StartError *error)
{
    return overrule(judgement, OUTCOME_INFRA,
                    g_strconcat(error->line, "; add its package under [image]", NULL));
}

/* For a run that did not pass. The judge has already made an infra error of exit status 127, but
 * does not know whose program was missing. */
static bool revise_for_missing_tool(const Inspection *inspection, Judgement *judgement)
{
    g_autoptr(GPtrArray) errors = find_start_errors(inspection, false);
    each_in (const StartError, error, errors)
        if (error->of_image && error->certain && !is_declared(inspection, error->line) &&
            (judgement->outcome == OUTCOME_WRONG_EXIT || strstr(judgement->reason, error->line)))
            return blame_image(judgement, error);
    return false;
}

static bool revise_for_start_error(const Inspection *inspection, Judgement *judgement)
{
    g_autoptr(GPtrArray) errors = find_start_errors(inspection, true);
    each_in (const StartError, error, errors) {
        if (is_declared(inspection, error->line))
            continue;
        if (!error->of_image)
            return overrule(judgement, OUTCOME_WRONG_EXIT, g_strdup(error->line));
        return blame_image(judgement, error);
    }
    return errors->len == 0 && shell_errors_started_nothing(inspection->processes) &&
           overrule(judgement, OUTCOME_SKIP,
                    g_strdup("its script could not start a command, and ran no other program"));
}

static bool revise_for_exception(const Inspection *inspection, const FailedRun *run,
                                 Judgement *judgement)
{
    const RunProcess *process = shell_errors_find_exit(inspection->processes);
    if (!process)
        return false;
    size_t size = 0;
    const char *text = g_bytes_get_data(inspection->output, &size) ?: "";
    g_autoptr(Evidence) evidence = evidence_new();
    log_scan_bytes(run->formats, text, size, evidence);
    g_autofree char *command = run_process_describe(process);
    g_autofree char *reason =
        g_strdup_printf("%s exited with status %d", command, WEXITSTATUS(process->status));
    return shell_errors_find_cause(inspection->processes, evidence) &&
           !is_declared(inspection, reason) &&
           overrule(judgement, OUTCOME_CRASH, g_steal_pointer(&reason));
}

void inspection_revise(const Inspection *inspection, uint64_t seed, Judgement *judgement,
                       FailedRun *run)
{
    const Execution *execution = inspection->execution;
    const Crash *crash = crash_list_first_unexpected(inspection->crashes);
    if (execution->finish != FINISH_EXITED)
        return;
    if (judgement->outcome == OUTCOME_INFRA) {
        revise_for_missing_tool(inspection, judgement);
        return;
    }
    if (judgement->outcome == OUTCOME_WRONG_EXIT && !crash &&
        revise_for_missing_tool(inspection, judgement))
        return;
    if (outcome_is_failure(judgement->outcome)) {
        run->crash = crash && (crash->report || !crash->core) ? crash : NULL;
        return;
    }
    /* A test that skips itself may first have found that a program is missing. */
    if (revise_for_crash(inspection, judgement, run) || judgement->outcome == OUTCOME_SKIP ||
        revise_for_start_error(inspection, judgement) ||
        revise_for_exception(inspection, run, judgement))
        return;
    char *why = framework_check_why_untested(run->job, inspection->processes, execution->view) ?: config_check_why_untested(run->job, inspection->processes, seed, execution->view)
                    ?: runtime_check_why_untested(inspection->inspector->runtime_check,
                                                  inspection->processes, execution->view);
    if (why)
        overrule(judgement, OUTCOME_SKIP, why);
}
