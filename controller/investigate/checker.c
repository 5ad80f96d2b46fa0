#include "controller/investigate/checker.h"

typedef struct {
    RunPlanner planner;
    const Checker *checker;
    Check *check;
    /* With neither of these, runs are plain. */
    const StallPlan *stalls;
    void (*explore)(Explorer *explorer, RunSpec *spec);
} CheckPlanner;

void check_clear(Check *check)
{
    g_clear_pointer(&check->last_hit, steered_run_free);
}

bool checker_has_time(const Checker *checker)
{
    return !checker->error && (!checker->deadline || clock_now() < checker->deadline);
}

static void plan(RunPlanner *base, RunSpec *spec)
{
    const CheckPlanner *planner = (CheckPlanner *)base;

    spec->seed = planner->checker->seed;
    if (planner->explore) {
        planner->explore(planner->checker->explorer, spec);
    } else if (planner->stalls) {
        g_autoptr(StallPlan) stalls = stall_plan_copy(planner->stalls);
        if (planner->check->varies_date)
            stalls->header.date =
                (uint32_t)(clock_wall() / SECOND) + g_random_int_range(1, DAY / SECOND);
        spec->stalls = stall_plan_encode(stalls);
    }
}

static bool observe(RunPlanner *base, const RunSpec *spec, const RunCompletion *completion)
{
    const CheckPlanner *planner = (CheckPlanner *)base;
    const RunResult *result = completion->report ? &completion->report->result : NULL;
    bool hit = result && completion_has_cluster(completion, planner->checker->trials.cluster);

    if (hit) {
        steered_run_free(planner->check->last_hit);
        planner->check->last_hit = steered_run_new(spec, result->trace);
    }
    return !planner->explore || explorer_observe(planner->checker->explorer, spec, result, hit);
}

/* PLANNER only has to say where the stalls come from. */
static bool run(Checker *checker, CheckPlanner planner, Check *check)
{
    TrialSpec spec = checker->trials;
    Micros time_left = checker->deadline - clock_now();
    Tally tally = {0};

    planner.planner = (RunPlanner){plan, observe};
    planner.checker = checker;
    planner.check = check;
    spec.planner = &planner.planner;
    spec.runs = INT64_MAX;
    spec.enough_hits = check->enough_hits;
    spec.enough_misses = check->enough_misses;
    spec.time = checker->deadline ? MAX(time_left, 1) : 0;
    bool ran = checker_has_time(checker) &&
               trials_run(checker->farm, &spec, &tally, checker->cancel, &checker->error);
    check->hits = (int)tally.hits;
    check->misses = (int)tally.misses;
    return ran && check->hits >= check->enough_hits;
}

bool checker_run_plain(Checker *checker, Check *check)
{
    return run(checker, (CheckPlanner){0}, check);
}

bool checker_run_search(Checker *checker, Check *check)
{
    return run(checker, (CheckPlanner){.explore = explorer_next}, check);
}

static Place clock_place(void)
{
    return place_make(MODULE_MOMENTS, MOMENT_CLOCK);
}

bool checker_run_script(Checker *checker, const Script *script, Check *check)
{
    g_autoptr(StallPlan) stalls = script_plan(script);

    strategy_watch(stalls, explorer_profile(checker->explorer));
    stall_plan_add(stalls, (PlanPoint){clock_place(), .role = ROLE_WATCH});
    if (check->watch_progress) {
        stall_plan_add(stalls,
                       (PlanPoint){place_make(MODULE_MOMENTS, MOMENT_WAIT), .role = ROLE_WATCH});
        stall_plan_add(stalls, (PlanPoint){place_make(MODULE_MOMENTS, MOMENT_THREAD_EXIT),
                                           .role = ROLE_WATCH});
    }
    return run(checker, (CheckPlanner){.stalls = stalls}, check);
}

void checker_learn(Checker *checker)
{
    g_auto(Check) check = {.enough_hits = 1, .enough_misses = 1};
    run(checker, (CheckPlanner){.explore = explorer_next_learning}, &check);
}

bool checker_saw_clock_read(const SteeredRun *steered)
{
    each_record (StallEvent, event, steered->trace->events)
        if (steered_run_point(steered, event).place == clock_place())
            return true;
    return false;
}
