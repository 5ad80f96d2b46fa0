#include "controller/investigate/own_deadline.h"

#include <signal.h>

enum {
    PAIRS = 5, /* Of a run that fails with the pause, and one that passes without it. */
    MOST_PAIRS = 12,
    MOST_UNMERGED_HOLDS = 6,
    BRIEF_WAIT = MILLISECOND,
    BUSY_DELAY = 10 * MILLISECOND,
    LONG_HOLD = 200 * MILLISECOND,
};

static uint32_t longest_hold(const SteeredRun *failed_run)
{
    uint32_t longest = 0;
    each_record (StallEvent, event, failed_run->trace->events)
        longest = MAX(longest, event->time);
    return longest;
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
 */
static bool ends_as_held_thread_resumes(const SteeredRun *run)
{
    const StallEvent *last = NULL;
    each_record (StallEvent, event, run->trace->events)
        if (event->kind != EVENT_PASSED &&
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

/* Replaces the holds with one as long as all of them, since many brief holds can add up to a missed
 * deadline. */
static void merge_holds(Script *script)
{
    Hold *longest = records_at(script->holds, Hold, 0);
    uint64_t total = 0;

    each_record (Hold, hold, script->holds) {
        total += hold->event.time;
        longest = hold->event.time > longest->event.time ? hold : longest;
    }
    longest->event.time = MIN(total, LONGEST_STALL);
    *records_at(script->holds, Hold, 0) = *longest;
    g_array_set_size(script->holds, 1);
}

/* PAUSED must fail, and CONTROL, which has no pause, must never. On a busy host even a brief hold
 * can last long, and then its failing proves nothing. */
static bool fails_only_when_paused(Checker *checker, const Script *paused, const Script *control,
                                   uint32_t long_hold, bool blames_held_thread)
{
    int hits = 0, misses = 0, passes = 0;

    for (int i = 0; i < MOST_PAIRS && misses <= hits + 1; i++) {
        g_auto(Check) with = {.enough_hits = 1, .enough_misses = 1, .watch_progress = true};
        g_auto(Check) without = {.enough_hits = 1, .enough_misses = 1};
        checker_run_script(checker, paused, &with);
        checker_run_script(checker, control, &without);
        if (without.last_hit && longest_hold(without.last_hit) < MAX(long_hold / 2, BUSY_DELAY))
            return false;
        blames_held_thread &= !with.last_hit || ends_as_held_thread_resumes(with.last_hit);
        hits += with.hits;
        misses += with.misses;
        passes += without.misses;
        if (MIN(hits, passes) >= PAIRS && !blames_held_thread)
            return true;
    }
    return false;
}

/* The holds are made brief, and tried with and without a pause of the whole process. If it fails
 * only with the pause, time is the cause. A hold that a signal ended quickly rules this out, since
 * a timer's signal would arrive during the pause too. */
bool own_deadline_is_cause(Checker *checker, const StoredFailure *failure,
                           const SteeredRun *failed_run)
{
    g_autoptr(Script) script = script_of_holds(failed_run);

    if (!could_be_a_timeout(failure) || !checker_saw_clock_read(failed_run))
        return false;
    each_record (Hold, hold, script->holds) {
        if (hold->event.kind == EVENT_SIGNALLED && hold->event.time < LONG_HOLD)
            return false;
        if (hold->event.kind == EVENT_HELD)
            hold->event.time = script->header.linger + script->header.patience;
    }
    uint32_t long_hold = MAX(longest_hold(failed_run), script->header.linger);
    if (script->holds->len > MOST_UNMERGED_HOLDS) {
        merge_holds(script);
        long_hold = MAX(long_hold, records_at(script->holds, Hold, 0)->event.time);
    }
    script->header.linger = 0;
    script->header.patience = BRIEF_WAIT;
    script->header.wall_limit = MIN(4 * (uint64_t)script->header.wall_limit, LONGEST_STALL);

    /* A paused thread is held twice, so the control gives other threads longer to overtake it. */
    g_autoptr(Script) control = script_copy(script);
    control->header.patience = 4 * BRIEF_WAIT;
    script->header.flags = PLAN_PAUSE;
    /* The timer that ends a shorter pause can fire before the pause has begun. */
    each_record (Hold, hold, script->holds)
        hold->event.time = MAX(hold->event.time, BUSY_DELAY);
    return fails_only_when_paused(checker, script, control, long_hold,
                                  ends_as_held_thread_resumes(failed_run));
}
