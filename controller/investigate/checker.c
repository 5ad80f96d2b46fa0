#include "controller/investigate/checker.h"

#include "base/units.h"

typedef struct {
    RunPlanner planner;
    const Checker *checker;
    /* With neither of these, runs are plain. */
    const StallPlan *stalls;
    void (*explore)(Explorer *explorer, RunSpec *spec);
    SteeredRun *run;
    Evidence **evidence; /* Where to put that of a hit; may be NULL. */
    Micros grace;
    bool failed;
} CheckPlanner;

static int64_t runs_affordable(const Checker *checker)
{
    if (checker->error || (checker->deadline && clock_now() >= checker->deadline))
        return 0;
    return checker->cpu_limit ? (checker->cpu_limit - checker->cpu) / MAX(checker->last_cpu, 1)
                              : INT64_MAX;
}

bool checker_can_run(const Checker *checker)
{
    return runs_affordable(checker) > 0;
}

static void plan(RunPlanner *base, RunSpec *spec)
{
    const CheckPlanner *planner = (CheckPlanner *)base;

    spec->seed = planner->checker->seed;
    spec->grace += planner->grace;
    if (planner->explore) {
        planner->explore(planner->checker->explorer, spec);
    } else if (planner->stalls) {
        g_autoptr(StallPlan) stalls = stall_plan_copy(planner->stalls);
        spec->stalls = stall_plan_encode(stalls);
    }
}

static bool observe(RunPlanner *base, const RunSpec *spec, const RunCompletion *completion)
{
    CheckPlanner *planner = (CheckPlanner *)base;
    const RunResult *result = completion->report ? &completion->report->result : NULL;
    bool hit = result && completion_has_cluster(completion, planner->checker->trials.cluster);

    planner->failed = result && outcome_is_failure(result->outcome);
    if (result && outcome_tested(result->outcome) && !planner->run)
        planner->run = steered_run_new(spec, result->trace);
    for (guint i = 0; hit && planner->evidence && i < completion->report->failures->len; i++)
        if (!*planner->evidence && i < completion->clusters->len &&
            g_array_index(completion->clusters, ClusterId, i) == planner->checker->trials.cluster) {
            g_autoptr(json_t) json =
                evidence_to_json(((RunFailure *)completion->report->failures->pdata[i])->evidence);
            *planner->evidence = evidence_from_json(json);
        }
    return !planner->explore || explorer_observe(planner->checker->explorer, spec, result, hit);
}

/* PLANNER only has to say where the stalls come from. */
static Tally make_runs(Checker *checker, CheckPlanner *planner, int64_t runs)
{
    TrialSpec spec = checker->trials;
    Tally tally = {0};

    planner->planner = (RunPlanner){.plan = plan, .observe = observe};
    planner->checker = checker;
    g_autofree char *label = checker->phase
                                 ? g_strdup_printf("%s, after %s of processor time", checker->phase,
                                                   units_time(checker->cpu).text)
                                 : NULL;
    spec.label = label ?: spec.label;
    spec.planner = &planner->planner;
    spec.runs = MIN(runs, runs_affordable(checker));
    if (spec.runs <= 0)
        return tally;
    trials_run(checker->farm, &spec, &tally, checker->cancel, &checker->error);
    checker->cpu += tally.cpu;
    if (!planner->run || !(planner->run->plan->header.flags & PLAN_LEARN))
        checker->last_cpu = tally.cpu / spec.runs;
    return tally;
}

bool checker_run_plain(Checker *checker, int runs, Tally *tally)
{
    Tally made = make_runs(checker, &(CheckPlanner){0}, runs);

    tally->hits += made.hits;
    tally->misses += made.misses;
    return made.hits + made.misses > 0;
}

static CheckResult run_steered(Checker *checker, CheckPlanner planner, SteeredRun **run)
{
    Tally tally = make_runs(checker, &planner, 1);
    CheckResult result = !planner.run ? CHECK_UNKNOWN : tally.hits ? CHECK_HIT : CHECK_MISS;

    checker->failed_otherwise = result == CHECK_MISS && planner.failed;
    if (run)
        *run = planner.run;
    else
        steered_run_free(planner.run);
    return result;
}

CheckResult checker_run_plan(Checker *checker, const StallPlan *plan, SteeredRun **run)
{
    return run_steered(checker, (CheckPlanner){.stalls = plan}, run);
}

CheckResult checker_run_logged(Checker *checker, const StallPlan *plan, Micros grace,
                               SteeredRun **run, Evidence **evidence)
{
    Checker unlimited = *checker;
    unlimited.cpu_limit = unlimited.deadline = 0;
    CheckResult result = run_steered(
        &unlimited, (CheckPlanner){.stalls = plan, .evidence = evidence, .grace = grace}, run);

    checker->cpu = unlimited.cpu;
    checker->error = unlimited.error;
    return result;
}

CheckResult checker_run_search(Checker *checker, SteeredRun **run)
{
    return run_steered(checker, (CheckPlanner){.explore = explorer_next}, run);
}

CheckResult checker_try_plan(Checker *checker, const StallPlan *plan, SteeredRun **best)
{
    g_autoptr(SteeredRun) run = NULL;
    CheckResult result = checker_run_plan(checker, plan, &run);

    if (result == CHECK_HIT) {
        steered_run_free(*best);
        *best = g_steal_pointer(&run);
    }
    return result;
}

void checker_learn(Checker *checker)
{
    run_steered(checker, (CheckPlanner){.explore = explorer_next_learning}, NULL);
}
