#include "controller/run/trials.h"

#include "base/error.h"

typedef struct {
    Policy policy;
    const TrialSpec *spec;
    Tally *tally;
    Micros deadline;
    int64_t started;
    int64_t finished;
    int64_t hits;
} Trials;

static bool enough(const Trials *trials)
{
    const TrialSpec *spec = trials->spec;
    return trials->finished >= spec->runs ||
           (spec->enough_hits && trials->hits >= spec->enough_hits) ||
           (spec->time && clock_now() >= trials->deadline);
}

static PolicyStep next(Policy *policy, const SlotRequest *slot, Order *order)
{
    Trials *trials = (Trials *)policy;
    const TrialSpec *spec = trials->spec;

    if (enough(trials))
        return POLICY_DONE;
    if (trials->started >= spec->runs || !slot_can_run(slot, spec->target->job))
        return POLICY_WAIT;

    *order = (Order){.target = spec->target, .spec = target_spec(spec->target, spec->purpose)};
    if (spec->steering)
        steering_next(spec->steering, order->spec);
    order->spec->may_warm &= !spec->cold;
    trials->started++;
    return POLICY_RUN;
}

static PolicyStep finished(Policy *policy, const Order *order, const RunCompletion *completion)
{
    Trials *trials = (Trials *)policy;
    const TrialSpec *spec = trials->spec;
    bool telling = !spec->steering || steering_observe(spec->steering, order->spec, completion);
    if (!completion->report) {
        trials->started--;
        return POLICY_RUN;
    }

    const RunResult *result = &completion->report->result;
    bool hit = completion_has_cluster(completion, spec->cluster);
    bool pass = telling && result->outcome == OUTCOME_PASS;
    trials->finished++;
    trials->hits += hit;
    trials->tally->hits += hit;
    trials->tally->passes += pass;
    trials->tally->others += !hit && !pass;
    trials->tally->wall += result->wall;
    trials->tally->cpu += result->cpu;
    if (spec->summary)
        summary_add(spec->summary, order->target, completion);
    return enough(trials) ? POLICY_DONE : POLICY_RUN;
}

static PolicyStep tick(Policy *policy)
{
    Trials *trials = (Trials *)policy;
    if (trials->spec->summary)
        summary_show_progress(trials->spec->summary, NULL);
    return enough(trials) ? POLICY_DONE : POLICY_RUN;
}

bool trials_run(Farm *farm, const TrialSpec *spec, Tally *tally, Cancel *cancel, GError **error)
{
    if (!spec->target->job)
        return error_fail(error, "%s cannot be tested: %s", spec->target->name,
                          spec->target->untested);
    Trials trials = {
        {next, finished, tick, NULL}, spec, tally, .deadline = clock_now() + spec->time};
    return loop_run(farm->loop, &trials.policy, spec->share, cancel, error);
}
