#include "workers/debug/timeline.h"

#include "base/error.h"
#include "base/list.h"
#include "base/log.h"
#include "base/units.h"
#include "workers/stalls/records.h"

enum {
    NEAR = 200 * 1000,       /* A snapshot is made this many positions before a goal. */
    FAR = 100 * 1000 * 1000, /* A goal that is further ahead may have a snapshot nearer to it. */
    SNAPSHOT_SHARE = 8,      /* Making snapshots takes no more than this fraction of the time. */
    STACK_SAMPLE = 128,
};

struct Timeline {
    RecordedRun run;
    Debuggee *debuggee;
    const DebugStop *now;
    TimelineSpan span;
    GArray *events;     /* DebugStop, from the first pass. */
    GHashTable *hashes; /* The running hash at each position where the run has stopped. */
    Traps traps;        /* The last that were used. To keep them saves translating code again. */
    Micros next_snapshot;
    bool changed; /* By an experiment. */
    bool diverged;
};

void timeline_free(Timeline *timeline)
{
    if (!timeline)
        return;
    debuggee_free(timeline->debuggee);
    g_array_unref(timeline->events);
    g_hash_table_unref(timeline->hashes);
    g_free(timeline);
}

const TimelineSpan *timeline_span(const Timeline *timeline)
{
    return &timeline->span;
}

Debuggee *timeline_debuggee(const Timeline *timeline)
{
    return timeline->debuggee;
}

const DebugStop *timeline_now(const Timeline *timeline)
{
    return timeline->now;
}

bool timeline_has_diverged(const Timeline *timeline)
{
    return timeline->diverged;
}

static void note_divergence(Timeline *timeline)
{
    const char *reason = timeline->run.trace->summary.inexact;

    if (!timeline->diverged)
        log_notice("Not exact: within %s instructions, the replay left the run that failed. %s%s",
                   units_count((int64_t)timeline->now->instructions).text,
                   *reason ? "The likely cause: " : "Has a file that the test reads changed?",
                   reason);
    timeline->diverged = true;
}

/* A hang's last checkpoint may be of what followed its core. */
static void check_hash(Timeline *timeline)
{
    const DebugStop *now = timeline->now;
    const GArray *recorded = timeline->run.trace->checkpoints;
    void *position = GSIZE_TO_POINTER(now->position), *known = NULL;

    if (timeline->changed || now->reason > STOP_FATAL_SIGNAL)
        return;
    if (now->checkpoints > 0 && now->checkpoints + timeline->run.evidence->hang <= recorded->len &&
        records_at(recorded, RunCheckpoint, now->checkpoints - 1)->hash != now->checkpoint_hash)
        note_divergence(timeline);
    if (g_hash_table_lookup_extended(timeline->hashes, position, NULL, &known) &&
        known != GSIZE_TO_POINTER(now->hash))
        note_divergence(timeline);
    g_hash_table_insert(timeline->hashes, position, GSIZE_TO_POINTER(now->hash));
}

static bool take_snapshot(Timeline *timeline, GError **error)
{
    Micros started = clock_now();
    bool alive = timeline->changed || debuggee_snapshot(timeline->debuggee, error);

    timeline->next_snapshot = started + (clock_now() - started) * SNAPSHOT_SHARE;
    return alive;
}

static bool restart(Timeline *timeline, Position latest, GError **error)
{
    timeline->changed = false;
    return debuggee_restart(timeline->debuggee, latest, error);
}

/* Until it stops for a reason of its own. It is still paused if MOVE, which may be NULL, has been
 * interrupted. With NULL for ORDERS, it goes on with the last, which had no goal. */
static bool run_forwards(Timeline *timeline, const DebugOrders *orders, const Move *move,
                         DebugHit *hit, GError **error)
{
    const DebugStop *now = timeline->now;
    Position goal = orders ? orders->goal : POSITION_NEVER;
    bool keeps_last = orders && orders->hits == HITS_KEEP_LAST;

    *hit = (DebugHit){0};
    for (;; orders = NULL) {
        Position before = now->position;
        if (!debuggee_go(timeline->debuggee, orders, error))
            return false;
        if (now->reason == STOP_GONE)
            return error_fail(error, "the replay ended early, after %s instructions",
                              units_count((int64_t)now->instructions).text);
        check_hash(timeline);
        if (now->hit.kind && (keeps_last || !hit->kind))
            *hit = now->hit;
        if (now->reason != STOP_PAUSED || (timeline->changed && now->position > goal) ||
            (move && move->is_interrupted && move->is_interrupted(move->data)))
            return true;
        bool goal_is_near = goal < now->position + (now->position - before) / 2;
        if (!goal_is_near && clock_now() >= timeline->next_snapshot &&
            !take_snapshot(timeline, error))
            return false;
    }
}

static DebugOrders orders_to(const Timeline *timeline, Position goal, HitPolicy hits)
{
    return (DebugOrders){.pid = timeline->span.pid,
                         .from = timeline->span.start,
                         .goal = goal,
                         .hits = hits,
                         .traps = timeline->traps};
}

static bool run_to(Timeline *timeline, Position goal, GError **error)
{
    DebugOrders orders = orders_to(timeline, goal, HITS_IGNORE);
    DebugHit hit;

    orders.traps.watchpoint_count = 0;
    return run_forwards(timeline, &orders, NULL, &hit, error) &&
           (timeline->now->reason == STOP_ARRIVED ||
            error_fail(error, "the replay did not come to the place where it had been before"));
}

static bool is_at(const Timeline *timeline, Position goal)
{
    const DebugStop *now = timeline->now;
    return now->reason == STOP_ARRIVED && now->pid == timeline->span.pid && !timeline->changed &&
           (goal == now->position || (now->previous < goal && goal < now->position));
}

bool timeline_seek(Timeline *timeline, Position goal, GError **error)
{
    const DebugStop *now = timeline->now;

    goal = CLAMP(goal, timeline->span.start, timeline->span.end.position);
    if (is_at(timeline, goal))
        return true;
    if ((now->reason > STOP_ARRIVED || timeline->changed || goal < now->position ||
         goal - now->position > FAR) &&
        !restart(timeline, goal, error))
        return false;
    if (goal - now->position > 2 * NEAR &&
        !(run_to(timeline, goal - NEAR, error) && take_snapshot(timeline, error)))
        return false;
    return run_to(timeline, goal, error);
}

/* Leaves the run at its end, or stuck. */
static bool make_first_pass(Timeline *timeline, GError **error)
{
    const DebugStop *now = timeline->now;
    uint64_t instructions = timeline->run.trace->summary.instructions;
    const DebugOrders first = {.goal = POSITION_NEVER,
                               .instructions = instructions + !timeline->run.evidence->hang};
    DebugHit hit;

    if (!restart(timeline, 0, error))
        return false;
    int first_pid = now->pid;
    for (const DebugOrders *orders = &first;; orders = NULL) {
        if (!run_forwards(timeline, orders, NULL, &hit, error))
            return false;
        g_array_append_val(timeline->events, *now);
        if (now->reason == STOP_HUNG || (now->reason == STOP_EXIT && now->pid == first_pid))
            break;
    }
    if (now->instructions != instructions && !timeline->run.evidence->hang)
        note_divergence(timeline);
    return true;
}

/* A runtime that makes a fault an exception never returns from its handler, whether that is caught
 * or not. If it is not, the stack above the fault is still as it was. */
static bool is_uncaught(Timeline *timeline, Position fault, bool *uncaught, GError **error)
{
    const Landmark end = timeline->span.end;
    uint8_t before[STACK_SAMPLE], after[STACK_SAMPLE];
    DebugThread thread = {0};

    if (!timeline_seek(timeline, fault, error))
        return false;
    *uncaught = debuggee_thread(timeline->debuggee, end.tid, &thread) &&
                debuggee_read(timeline->debuggee, thread.sp, before, sizeof before);
    if (!timeline_seek(timeline, end.position, error))
        return false;
    *uncaught = *uncaught && debuggee_read(timeline->debuggee, thread.sp, after, sizeof after) &&
                memcmp(before, after, sizeof before) == 0;
    return true;
}

/* A handler that never returned, as after longjmp(), is no longer on the stack. So the core's
 * signal frames say how many are real. */
static bool find_fault(Timeline *timeline, GError **error)
{
    const Evidence *evidence = timeline->run.evidence;
    TimelineSpan *span = &timeline->span;
    DebugThread thread = {0};
    guint depth = 0;
    bool uncaught = false;

    debuggee_thread(timeline->debuggee, span->end.tid, &thread);
    each_in (const Thread, dumped, evidence->threads)
        each_in (const Frame, frame, dumped->frames)
            depth += dumped->id == span->end.tid && frame->signal;
    if (timeline->now->is_fault)
        span->fault = span->end;
    if (depth == 0 && thread.faults[0] && ending_is_fault_exception(evidence) &&
        !is_uncaught(timeline, thread.faults[0], &uncaught, error))
        return false;
    for (guint i = 0; i < MIN(depth + uncaught, MOST_HANDLERS); i++)
        if (thread.faults[i])
            span->fault = (Landmark){thread.faults[i], span->end.tid};
    return true;
}

Timeline *timeline_new(const RecordedRun *run, const char *scratch, Cancel *cancel, GError **error)
{
    g_autoptr(Timeline) timeline = g_new(Timeline, 1);

    *timeline =
        (Timeline){*run, debuggee_new(run->spec, scratch, cancel, error),
                   .events = records_new(DebugStop), .hashes = g_hash_table_new(NULL, NULL)};
    if (!timeline->debuggee)
        return NULL;
    timeline->now = debuggee_stop(timeline->debuggee);
    if (!make_first_pass(timeline, error))
        return NULL;

    g_autoptr(GArray) stuck =
        timeline->now->reason == STOP_HUNG ? debuggee_threads(timeline->debuggee, 0) : NULL;
    if (!ending_find(timeline->events, stuck, run->evidence, &timeline->span)) {
        error_format(error, ERROR_FAILED, "the replay did not fail as the run had");
        return NULL;
    }
    if (!timeline_seek(timeline, timeline->span.end.position, error) ||
        !find_fault(timeline, error))
        return NULL;
    return g_steal_pointer(&timeline);
}

bool timeline_find_hold(const Timeline *timeline, const StallEvent *event, Landmark *hold)
{
    const TimelineSpan *span = &timeline->span;

    each_record (DebugStop, stop, timeline->events)
        if (stop->reason == STOP_HOLD && stop->instructions == event->position &&
            (uint32_t)stop->detail == event->thread) {
            *hold = (Landmark){stop->position, stop->tid};
            return stop->pid == span->pid && stop->position >= span->start &&
                   stop->position <= span->end.position;
        }
    return false;
}

static bool arrive_at_hit(Timeline *timeline, const Move *move, DebugHit hit, Arrival *arrival,
                          GError **error)
{
    bool after = hit.kind == HIT_WATCHPOINT && move->backwards == move->stops_short;

    *arrival = (Arrival){ARRIVED_AT_HIT, hit.tid, hit};
    return timeline_seek(timeline, hit.position + after, error);
}

static bool arrive(Timeline *timeline, ArrivalKind kind, Position position, Arrival *arrival,
                   GError **error)
{
    bool arrived = timeline_seek(timeline, position, error);
    bool at_end = timeline->now->position >= timeline->span.end.position;

    *arrival = (Arrival){kind, .tid = at_end ? timeline->span.end.tid : timeline->now->tid};
    return arrived;
}

static bool move_forwards(Timeline *timeline, const Move *move, Arrival *arrival, GError **error)
{
    const DebugStop *now = timeline->now;
    Position end = timeline->span.end.position;
    DebugOrders orders = orders_to(timeline, end, HITS_STOP);
    DebugHit hit;

    if (now->position >= end)
        return arrive(timeline, ARRIVED_AT_LIMIT, end, arrival, error);
    orders.step = move->step;
    if (!run_forwards(timeline, &orders, move, &hit, error))
        return false;
    if (hit.kind)
        return arrive_at_hit(timeline, move, hit, arrival, error);
    return arrive(timeline,
                  now->reason == STOP_PAUSED ? ARRIVED_BY_INTERRUPT
                  : now->position >= end     ? ARRIVED_AT_FAILURE
                                             : ARRIVED_BY_STEP,
                  now->position, arrival, error);
}

/* Finds the last hit from BEGIN up to *END. If it is interrupted, there is none from *END on. */
static bool search_backwards(Timeline *timeline, const Move *move, Position begin, Position *end,
                             DebugHit *hit, GError **error)
{
    *hit = (DebugHit){0};
    while (*end > begin) {
        DebugOrders orders = orders_to(timeline, *end, HITS_KEEP_LAST);
        DebugHit last;
        if (!restart(timeline, *end - 1, error))
            return false;
        Position started = timeline->now->position;
        if (!run_forwards(timeline, &orders, move, &last, error))
            return false;
        if (timeline->now->reason == STOP_PAUSED)
            return true;
        if (last.kind && last.position >= begin) {
            *hit = last;
            return true;
        }
        *end = MAX(started, begin);
        if (move->is_interrupted && move->is_interrupted(move->data))
            return true;
    }
    return true;
}

/* A step passes the breakpoints of other threads, but not a change to what is watched. */
static bool move_backwards(Timeline *timeline, const Move *move, Arrival *arrival, GError **error)
{
    Position end = timeline->now->position, begin = timeline->span.start;
    DebugThread thread = {0};
    DebugHit hit = {0};

    if (move->step) {
        if (!debuggee_thread(timeline->debuggee, move->step, &thread) || thread.last_step < begin) {
            *arrival = (Arrival){ARRIVED_AT_LIMIT, .tid = move->step};
            return true;
        }
        begin = thread.last_step;
        timeline->traps.breakpoint_count = 0;
    }
    if (timeline->traps.breakpoint_count + timeline->traps.watchpoint_count == 0)
        end = begin;
    if (!search_backwards(timeline, move, begin, &end, &hit, error))
        return false;
    if (hit.kind)
        return arrive_at_hit(timeline, move, hit, arrival, error);
    return arrive(timeline,
                  end > begin  ? ARRIVED_BY_INTERRUPT
                  : move->step ? ARRIVED_BY_STEP
                               : ARRIVED_AT_LIMIT,
                  end, arrival, error);
}

bool timeline_move(Timeline *timeline, const Move *move, Arrival *arrival, GError **error)
{
    timeline->traps = move->traps ? *move->traps : (Traps){0};
    return move->backwards ? move_backwards(timeline, move, arrival, error)
                           : move_forwards(timeline, move, arrival, error);
}

bool timeline_find_last(Timeline *timeline, const Move *move, Position begin, Position end,
                        DebugHit *hit, GError **error)
{
    timeline->traps = *move->traps;
    return search_backwards(timeline, move, MAX(begin, timeline->span.start), &end, hit, error);
}

bool timeline_change(Timeline *timeline, uint64_t address, const void *data, size_t size)
{
    g_autoptr(GBytes) bytes = g_bytes_new(data, size);
    g_autoptr(GBytes) written =
        debuggee_ask(timeline->debuggee, (DebugRequest){REQUEST_WRITE, 0, address, size}, bytes);

    timeline->changed = true;
    return g_bytes_get_size(written) == size;
}

bool timeline_try(Timeline *timeline, Position goal, const Traps *traps, DebugHit *hit)
{
    DebugOrders orders = orders_to(timeline, goal, HITS_KEEP_LAST);

    orders.traps = traps ? *traps : (Traps){0};
    return run_forwards(timeline, &orders, NULL, hit ?: &(DebugHit){0}, NULL) &&
           timeline->now->reason == STOP_ARRIVED && timeline->now->position == goal;
}
