#include "tests/support/steered_runs.h"

#include <string.h>

#include "tests/support/support.h"

void observed_clear(Observed *observed)
{
    run_report_free(observed->report);
    stall_trace_free(observed->trace);
    g_free(observed->log);
}

Job *steered_job(Arch arch, const char *source, const char *command)
{
    g_autofree char *path = support_source(source);
    g_autofree char *name = g_strdup_printf("./%s-%s", strrchr(source, '/') + 1, arch_name(arch));
    g_autofree char *line = g_strdup_printf(command, name);

    g_free(support_shell(fixture_folder(), "[ -e %s ] || %s-gcc -O1 -g -pthread '%s' -o %s", name,
                         arch_info(arch)->triple, path, name));
    Job *job = fixture_job(arch, line);
    job_seal(job);
    return job;
}

StallPlan *steered_empty_plan(void)
{
    StallPlan *plan = stall_plan_new();
    plan->header = (PlanHeader){.run_ahead = SECOND, .budget = MINUTE, .wall_limit = MINUTE};
    return plan;
}

Observed steered_observe(Runner *runner, Job *job, uint64_t seed, StallPlan *plan)
{
    g_autoptr(StallPlan) empty = steered_empty_plan();
    g_autoptr(RunSpec) spec = run_spec_new(job, PURPOSE_SEARCH, seed, HOUR);

    plan = plan ?: empty;
    spec->stalls = stall_plan_encode(plan);
    spec->may_warm = true;
    RunReport *report = runner_run(runner, spec, NULL);
    StallTrace *trace = stall_trace_decode(report->result.trace, plan->points->len);
    g_assert_nonnull(trace);
    return (Observed){report, trace, fixture_artifact(report, ARTIFACT_LOG)};
}
