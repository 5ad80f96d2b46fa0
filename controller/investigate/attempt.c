#include "controller/investigate/attempt.h"

#include "base/error.h"

enum {
    MOST_FAULTS = 6
};

typedef struct {
    Policy policy;
    const TrialContext *context;
    Attempt *attempt;
    int running;
    int faults;
} Running;

void attempt_clear(Attempt *attempt)
{
    g_clear_pointer(&attempt->take, steered_run_free);
}

static PolicyStep tick(Policy *policy)
{
    const Running *state = (Running *)policy;
    const Attempt *attempt = state->attempt;
    bool late = state->context->deadline && clock_now() >= state->context->deadline;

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

    if (attempt->hits > attempt->misses || state->context->idles)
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

static PolicyStep next(Policy *policy, const SlotRequest *slot, Order *order)
{
    Running *state = (Running *)policy;
    Target *target = state->context->target;

    if (tick(policy) != POLICY_RUN)
        return POLICY_STOP;
    if (state->running >= width(state) || !slot_can_run(slot, target->job))
        return POLICY_WAIT;
    *order = (Order){.target = target, .spec = target_spec(target, PURPOSE_SHRINK)};
    order->spec->seed = state->context->seed;
    choose_stalls(state, order->spec);
    state->running++;
    return POLICY_RUN;
}

static PolicyStep finished(Policy *policy, const Order *order, const RunCompletion *completion)
{
    Running *state = (Running *)policy;
    Attempt *attempt = state->attempt;
    const RunResult *result = completion->report ? &completion->report->result : NULL;
    bool hit = result && completion_has_cluster(completion, state->context->cluster);

    state->running--;
    if (attempt->explorer)
        explorer_observe(attempt->explorer, order->spec, result, hit);
    if (hit) {
        attempt->hits++;
        steered_run_free(attempt->take);
        attempt->take = steered_run_new(order->spec, result->trace);
    } else if (result && outcome_tested(result->outcome)) {
        attempt->misses++;
    } else {
        state->faults += result != NULL;
    }
    return tick(policy);
}

bool attempt_run(const TrialContext *context, Attempt *attempt, GError **error)
{
    Running state = {.policy = {.next = next, .finished = finished, .tick = tick},
                     .context = context,
                     .attempt = attempt};
    return loop_run(context->farm->loop, &state.policy, context->share, context->cancel, error);
}

bool attempt_learn(const TrialContext *context, Explorer *explorer, GError **error)
{
    g_auto(Attempt) attempt = {
        .explorer = explorer, .learn = true, .most_hits = 1, .most_misses = 1};
    return attempt_run(context, &attempt, error);
}
