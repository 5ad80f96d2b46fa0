#include "controller/investigate/seeded_planner.h"

static void plan(RunPlanner *planner, RunSpec *spec)
{
    const SeededPlanner *seeded = (SeededPlanner *)planner;

    spec->seed = seeded->seed;
    if (seeded->learning) {
        explorer_next_learning(seeded->explorer, spec);
    } else if (seeded->explorer) {
        explorer_next(seeded->explorer, spec);
    } else if (seeded->stalls) {
        g_autoptr(StallPlan) stalls = stall_plan_copy(seeded->stalls);
        spec->stalls = stall_plan_encode(stalls);
    }
}

static bool observe(RunPlanner *planner, const RunSpec *spec, const RunCompletion *completion)
{
    SeededPlanner *seeded = (SeededPlanner *)planner;
    const RunResult *result = completion->report ? &completion->report->result : NULL;
    bool hit = result && completion_has_cluster(completion, seeded->cluster);

    if (hit) {
        steered_run_free(seeded->last_hit);
        seeded->last_hit = steered_run_new(spec, result->trace);
    }
    return !seeded->explorer || explorer_observe(seeded->explorer, spec, result, hit);
}

SeededPlanner seeded_planner_make(ClusterId cluster, uint64_t seed)
{
    return (SeededPlanner){.planner = {plan, observe}, .cluster = cluster, .seed = seed};
}

void seeded_planner_clear(SeededPlanner *seeded)
{
    g_clear_pointer(&seeded->last_hit, steered_run_free);
}

bool seeded_planner_learn(Farm *farm, TrialSpec spec, uint64_t seed, Explorer *explorer,
                          Cancel *cancel, GError **error)
{
    g_auto(SeededPlanner) seeded = seeded_planner_make(spec.cluster, seed);
    Tally tally = {0};

    seeded.explorer = explorer;
    seeded.learning = true;
    spec.planner = &seeded.planner;
    spec.purpose = PURPOSE_SHRINK;
    spec.runs = INT64_MAX;
    spec.enough_hits = spec.enough_misses = 1;
    return trials_run(farm, &spec, &tally, cancel, error);
}
