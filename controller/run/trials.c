#include "controller/run/trials.h"

#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "base/units.h"
#include "controller/model/cluster.h"
#include "controller/store/runs.h"

typedef struct {
    Policy policy;
    const TrialSpec *spec;
    Micros started;
    _Atomic int64_t passes;
    _Atomic int64_t shown_runs; /* These two include what the tally had before. */
    _Atomic int64_t shown_hits;
    const GArray *beside; /* The ClusterIds of cases that have failed in one run with ours. */

    /* Guarded by the loop's lock. */
    int64_t under_way;
    int64_t finished;
    int64_t hits;

    GMutex planner_lock; /* Also guards the tally, which counts by the planner's answers. */
    Tally *tally;
} Trials;

int64_t tally_runs(const Tally *tally)
{
    return tally->hits + tally->passes + tally->others;
}

static bool is_miss(const TrialSpec *spec, const RunCompletion *completion)
{
    return outcome_tested(completion->report->result.outcome) &&
           !completion_has_cluster(completion, spec->cluster);
}

/* A run that fails in another way may have stopped before it reached our failure, so it is no pass.
 * The exception is a run whose failed cases have all been seen in one run with ours: they cannot
 * have hidden it. */
static bool is_pass(const Trials *trials, const RunCompletion *completion)
{
    const RunResult *result = &completion->report->result;
    if (!outcome_is_failure(result->outcome))
        return result->outcome == OUTCOME_PASS;
    if (result->signal || result->outcome == OUTCOME_HANG || !completion->clusters ||
        !completion->clusters->len)
        return false;
    for (guint i = 0; i < completion->clusters->len; i++)
        if (!cluster_ids_contain(trials->beside, g_array_index(completion->clusters, ClusterId, i)))
            return false;
    return true;
}

static PolicyStep check_limits(const Trials *trials)
{
    const TrialSpec *spec = trials->spec;
    bool reached = trials->finished >= spec->runs ||
                   (spec->enough_hits && trials->hits >= spec->enough_hits) ||
                   (spec->enough_passes && trials->passes >= spec->enough_passes) ||
                   (spec->planner && spec->planner->enough) ||
                   (spec->time && clock_now() - trials->started >= spec->time);
    if (spec->deadline && clock_now() >= spec->deadline)
        return POLICY_STOP;
    return reached ? POLICY_DONE : POLICY_RUN;
}

static PolicyStep next(Policy *policy, const SlotRequest *slot, PlannedRun *run)
{
    Trials *trials = (Trials *)policy;
    const TrialSpec *spec = trials->spec;
    PolicyStep step = check_limits(trials);

    if (step != POLICY_RUN)
        return step;
    if (trials->under_way >= spec->runs - trials->finished ||
        !slot_can_run(slot, spec->target->job))
        return POLICY_WAIT;

    *run = (PlannedRun){.target = spec->target, .spec = target_spec(spec->target, spec->purpose)};
    run->spec->may_warm &= !spec->cold;
    trials->under_way++;
    return POLICY_RUN;
}

static void plan(Policy *policy, const PlannedRun *run)
{
    Trials *trials = (Trials *)policy;
    RunPlanner *planner = trials->spec->planner;
    G_GNUC_UNUSED g_autoptr(GMutexLocker) lock = g_mutex_locker_new(&trials->planner_lock);

    if (planner)
        planner->plan(planner, run->spec);
}

static void observe(Policy *policy, const PlannedRun *run, const RunCompletion *completion)
{
    Trials *trials = (Trials *)policy;
    const TrialSpec *spec = trials->spec;
    G_GNUC_UNUSED g_autoptr(GMutexLocker) lock = g_mutex_locker_new(&trials->planner_lock);

    bool is_evidence =
        !spec->planner || spec->planner->observe(spec->planner, run->spec, completion);
    if (!completion->report)
        return;

    const RunResult *result = &completion->report->result;
    bool hit = completion_has_cluster(completion, spec->cluster);
    bool pass = is_evidence && is_pass(trials, completion);
    trials->tally->hits += hit;
    trials->tally->passes += pass;
    trials->tally->others += !hit && !pass && result->outcome != OUTCOME_SCOUTED;
    trials->tally->misses += is_miss(spec, completion);
    trials->tally->wall += result->wall;
    trials->tally->cpu += result->cpu;
    trials->passes += pass;
    trials->shown_runs = tally_runs(trials->tally);
    trials->shown_hits = trials->tally->hits;
}

static PolicyStep finished(Policy *policy, const PlannedRun *run, const RunCompletion *completion)
{
    Trials *trials = (Trials *)policy;
    const TrialSpec *spec = trials->spec;

    trials->under_way--;
    if (completion->report) {
        trials->finished += completion->report->result.outcome != OUTCOME_SCOUTED;
        trials->hits += completion_has_cluster(completion, spec->cluster);
        if (spec->summary)
            summary_add(spec->summary, run->target, completion);
    }
    return check_limits(trials);
}

static PolicyStep tick(Policy *policy)
{
    const Trials *trials = (Trials *)policy;
    if (trials->spec->summary)
        summary_snapshot(trials->spec->summary);
    return check_limits(trials);
}

static void stored(Policy *policy)
{
    const Trials *trials = (Trials *)policy;
    int64_t runs = trials->shown_runs;

    if (trials->spec->label)
        log_progress("%s: %s run%s, %s failed (%s in this step)", trials->spec->label,
                     units_count(runs).text, text_plural(runs),
                     units_count(trials->shown_hits).text,
                     units_time(clock_now() - trials->started).text);
    else if (trials->spec->summary)
        summary_show_progress(trials->spec->summary, NULL);
}

bool trials_run(Farm *farm, const TrialSpec *spec, Tally *tally, Cancel *cancel, GError **error)
{
    if (!spec->target->job)
        return error_fail(error, "%s cannot be tested: %s", spec->target->name,
                          spec->target->untested);
    g_autoptr(GArray) beside = store_cases_failing_beside(farm->store, spec->cluster, error);
    if (!beside)
        return false;
    Trials trials = {.policy = {.next = next,
                                .finished = finished,
                                .tick = tick,
                                .plan = plan,
                                .observe = observe,
                                .stored = stored},
                     .spec = spec,
                     .started = clock_now(),
                     .shown_runs = tally_runs(tally),
                     .shown_hits = tally->hits,
                     .beside = beside,
                     .tally = tally};

    if (spec->planner)
        spec->planner->enough = false;
    g_mutex_init(&trials.planner_lock);
    bool ran = loop_run(farm->loop, &trials.policy, spec->share, cancel, error);
    g_mutex_clear(&trials.planner_lock);
    return ran;
}
