#include "controller/investigate/own_deadline.h"

enum {
    CONTROL_RUNS = 4,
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

/* On a busy host even a brief hold can last long, and then its failing proves nothing. */
static bool fails_briefly(Checker *checker, const Script *script, uint32_t long_hold)
{
    int hits = 0;

    for (int i = 0; i < CONTROL_RUNS && hits < 2; i++) {
        g_auto(Check) brief = {.enough_hits = 1, .enough_misses = 1};
        if (checker_run_script(checker, script, &brief) && brief.last_hit)
            hits += longest_hold(brief.last_hit) < MAX(long_hold / 4, BUSY_DELAY);
    }
    return hits >= 2 || !checker_has_time(checker);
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

/* The holds are made brief, and tried with and without a pause of the whole process. If it fails
 * only with the pause, time is the cause. A hold that a signal ended quickly rules this out, since
 * a timer's signal would arrive during the pause too. */
bool own_deadline_is_cause(Checker *checker, const SteeredRun *failed_run)
{
    g_autoptr(Script) script = script_of_holds(failed_run);
    g_auto(Check) paused = {.enough_hits = 3, .enough_misses = 3};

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
    script->header.flags = PLAN_PAUSE;
    if (!checker_saw_clock_read(failed_run) || !checker_run_script(checker, script, &paused))
        return false;
    script->header.flags = 0;
    return !fails_briefly(checker, script, long_hold);
}
