#include "controller/investigate/timeouts.h"

#include <signal.h>

enum {
    POLLING_SLEEP = 4 * MILLISECOND, /* No deadline is as short as this. */
    LONG_HOLD = 200 * MILLISECOND,
};

void timeouts_watch(StallPlan *plan)
{
    const Place places[] = {place_make(MODULE_MOMENTS, MOMENT_CLOCK),
                            place_make(MODULE_MOMENTS, MOMENT_WAIT),
                            place_make(MODULE_MOMENTS, MOMENT_THREAD_EXIT)};
    stall_plan_watch(plan, places, G_N_ELEMENTS(places));
}

TimeoutNeed timeouts_judge(Checker *checker, SteeredRun **run)
{
    g_autoptr(StallPlan) plan = stall_plan_copy((*run)->plan);

    if (steered_run_was_overtaken(*run) && plan->header.linger > 0) {
        plan->header.linger = 0;
        CheckResult result = checker_try_plan(checker, plan, run);
        if (result == CHECK_UNKNOWN || (result == CHECK_MISS && *(*run)->trace->summary.inexact))
            return TIMEOUT_UNKNOWN;
    }
    return steered_run_was_overtaken(*run) ? TIMEOUT_NEEDED : TIMEOUT_NOT_NEEDED;
}

/* A program reports a missed deadline by an assert of its own, by its exit status or by an alarm. A
 * crash, or an assert on a damaged lock, is a bug however late a thread had to be. */
static bool could_be_a_timeout(const StoredFailure *failure)
{
    const GPtrArray *findings = failure->evidence->findings;
    const Finding *cause = findings->len ? findings->pdata[0] : NULL;
    if (cause && cause->file && strstr(cause->file, "pthread_"))
        return false;
    return failure->outcome == OUTCOME_ASSERT || failure->outcome == OUTCOME_WRONG_EXIT ||
           failure->evidence->signal == SIGALRM;
}

/* Whether the last thread to be let go may have failed on what others had done meanwhile, as after
 * a missing join. Had it gone on to look at the time, to wait or to end, the trace would show that.
 * A thread that is still held counts only if a timer has overtaken it. */
static bool ends_as_held_thread_resumes(const SteeredRun *run)
{
    const StallEvent *last = NULL;
    each_record (StallEvent, event, run->trace->events)
        if (event->kind != EVENT_PASSED && (event->kind != EVENT_HELD || event->overtaken) &&
            (!last || event_departure(event) > event_departure(last)))
            last = event;
    if (!last || last->kind == EVENT_HELD)
        return false;
    each_record (StallEvent, event, run->trace->events)
        if (event->thread == last->thread && event->arrived > last->left &&
            place_module(steered_run_point(run, event).place) == MODULE_MOMENTS)
            return false;
    return true;
}

/* A handler that ends a hold soon has raced with the code that it interrupted. */
bool timeouts_blame_deadline(Checker *checker, const StoredFailure *failure, const SteeredRun *run)
{
    g_autoptr(StallPlan) brief = stall_plan_copy(run->plan);
    bool read_clock = false;

    each_record (StallEvent, event, run->trace->events) {
        if (event->kind == EVENT_SIGNALLED && event->time < LONG_HOLD)
            return false;
        read_clock |=
            steered_run_point(run, event).place == place_make(MODULE_MOMENTS, MOMENT_CLOCK);
    }
    if (!read_clock || !could_be_a_timeout(failure) || ends_as_held_thread_resumes(run) ||
        brief->header.linger <= POLLING_SLEEP)
        return false;
    brief->header.linger = POLLING_SLEEP;
    return checker_run_plan(checker, brief, NULL) == CHECK_MISS;
}
