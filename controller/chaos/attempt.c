#include "controller/chaos/attempt.h"

#include "base/error.h"

enum {
    MOST_FAULTS = 6
};

typedef struct {
    Policy policy;
    const Rig *rig;
    Attempt *attempt;
    int running;
    int faults;
} Running;

void attempt_clear(Attempt *attempt)
{
    g_clear_pointer(&attempt->take, take_free);
}

static PolicyStep tick(Policy *policy)
{
    const Running *state = (Running *)policy;
    const Attempt *attempt = state->attempt;
    bool late = state->rig->deadline && clock_now() >= state->rig->deadline;

    return late || attempt->hits >= attempt->most_hits || attempt->misses >= attempt->most_misses ||
                   state->faults >= MOST_FAULTS
               ? POLICY_STOP
               : POLICY_RUN;
}

/* The first run mostly settles which way it is going, and so how many more are sure to be needed.
 */
static int width(const Running *state)
{
    const Attempt *attempt = state->attempt;
    int hits_left = attempt->most_hits - attempt->hits;
    int misses_left = attempt->most_misses - attempt->misses;

    if (attempt->hits > attempt->misses || state->rig->idles)
        return MAX(hits_left, MIN(misses_left, 2));
    return attempt->misses > 0 ? MIN(misses_left, 4) : MIN(hits_left, misses_left);
}

static void choose_stalls(const Running *state, RunSpec *spec)
{
    const Attempt *attempt = state->attempt;

    if (attempt->learn) {
        explorer_next_learning(attempt->explorer, spec);
    } else if (attempt->explorer) {
        explorer_next(attempt->explorer, spec);
    } else if (attempt->plan) {
        g_autoptr(StallPlan) plan = stall_plan_copy(attempt->plan);
        spec->stalls = stall_plan_encode(plan);
    }
}

static PolicyStep next(Policy *policy, const Asker *asker, Order *order)
{
    Running *state = (Running *)policy;
    Target *target = state->rig->target;

    if (tick(policy) != POLICY_RUN)
        return POLICY_STOP;
    if (state->running >= width(state) || !asker_can_run(asker, target->job))
        return POLICY_WAIT;
    *order = (Order){.target = target, .spec = target_spec(target, PURPOSE_SHRINK)};
    order->spec->seed = state->rig->seed;
    choose_stalls(state, order->spec);
    state->running++;
    return POLICY_RUN;
}

static PolicyStep finished(Policy *policy, const Order *order, const Ending *ending)
{
    Running *state = (Running *)policy;
    Attempt *attempt = state->attempt;
    const RunResult *result = ending->report ? &ending->report->result : NULL;
    bool hit = result && ending_has_cluster(ending, state->rig->cluster);

    state->running--;
    if (attempt->explorer)
        explorer_observe(attempt->explorer, order->spec, result, hit);
    if (hit) {
        attempt->hits++;
        take_free(attempt->take);
        attempt->take = take_new(order->spec, result->trace);
    } else if (result && outcome_tested(result->outcome)) {
        attempt->misses++;
    } else {
        state->faults += result != NULL;
    }
    return tick(policy);
}

bool attempt_run(const Rig *rig, Attempt *attempt, GError **error)
{
    Running state = {.policy = {.next = next, .finished = finished, .tick = tick},
                     .rig = rig,
                     .attempt = attempt};
    return loop_run(rig->farm->loop, &state.policy, rig->share, rig->cancel, error);
}

bool attempt_learn(const Rig *rig, Explorer *explorer, GError **error)
{
    g_auto(Attempt) attempt = {
        .explorer = explorer, .learn = true, .most_hits = 1, .most_misses = 1};
    return attempt_run(rig, &attempt, error);
}
