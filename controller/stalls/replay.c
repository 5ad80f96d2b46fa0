#include "controller/stalls/replay.h"

#include "base/units.h"

StallPlan *replay_plan(const SteeredRun *run)
{
    StallPlan *plan = stall_plan_new();

    plan->header = run->plan->header;
    plan->header.flags = 0;
    plan->header.learn_limit = 0;
    each_record (PlanStep, step, run->plan->steps)
        stall_plan_add_step(plan, *records_at(run->plan->points, PlanPoint, step->point), *step);
    each_record (PlanPoint, point, run->plan->points)
        if (point->role != ROLE_WATCH)
            stall_plan_add(plan, *point);
    return plan;
}

RunFingerprint *replay_fingerprint(const SteeredRun *run)
{
    const TraceSummary *summary = &run->trace->summary;
    RunFingerprint *fingerprint = g_new(RunFingerprint, 1);

    *fingerprint = (RunFingerprint){(int64_t)summary->hash, (int64_t)summary->instructions,
                                    records_new(int64_t),
                                    *summary->inexact ? g_strdup(summary->inexact) : NULL};
    each_record (RunCheckpoint, checkpoint, run->trace->checkpoints)
        records_add(fingerprint->checkpoints, int64_t, (int64_t)checkpoint->hash);
    return fingerprint;
}

void replay_record(const SteeredRun *run, Recipe *recipe)
{
    g_autoptr(StallPlan) plan = replay_plan(run);

    g_clear_pointer(&recipe->plan, g_bytes_unref);
    run_fingerprint_free(recipe->fingerprint);
    recipe->seed = run->seed;
    recipe->plan = stall_plan_encode(plan);
    recipe->fingerprint = replay_fingerprint(run);
    recipe->hits = recipe->runs = 1;
    if (!steered_run_was_overtaken(run))
        recipe->timeout = TIMEOUT_NOT_NEEDED;
}

char *replay_divergence(const RunFingerprint *expected, const SteeredRun *run, bool cut_short)
{
    g_autoptr(StallTrace) recorded = stall_trace_new();
    guint comparable = expected->checkpoints ? expected->checkpoints->len : 0;
    uint64_t after = 0;

    /* The host's clock chose where a run was cut short, and so its last checkpoint. */
    if (cut_short)
        comparable = MAX(MIN(comparable, run->trace->checkpoints->len), 1) - 1;
    recorded->summary.hash = cut_short ? run->trace->summary.hash : (uint64_t)expected->hash;
    for (guint i = 0; i < comparable; i++)
        records_add(recorded->checkpoints, RunCheckpoint,
                    {.hash = (uint64_t)g_array_index(expected->checkpoints, int64_t, i)});
    if (!stall_trace_divergence(run->trace, recorded, &after))
        return NULL;
    return g_strdup_printf("a replay left the recorded run after %s of its %s instructions",
                           units_count((int64_t)after).text,
                           units_count(expected->instructions).text);
}
