/* Moves forwards and backwards through an exact run that failed, in the process that failed.
 *
 * Nothing is recorded. The run repeats exactly, so each state has a number, its *position*, and to
 * go back to one is to run forwards to it from an earlier snapshot. The first pass goes to the end,
 * to find the failure, and leaves snapshots as it goes. Each later move leaves one just before its
 * goal, so that steps back from there are quick. The agent thins them out with distance.
 *
 * To go back to a breakpoint or a watchpoint, it runs from the last snapshot to the present and
 * notes the last hit. If there is none, it does the same from the snapshot before, and so on. */
#pragma once

#include "workers/debug/debuggee.h"
#include "workers/debug/ending.h"
#include "workers/stalls/trace.h"

typedef struct Timeline Timeline;

/* A run that has been made in the ordinary way. All of it must outlive the timeline. */
typedef struct {
    const RunSpec *spec;
    const StallTrace *trace;
    const Evidence *evidence; /* Of the failure to stop at. */
} RecordedRun;

/* Leaves it at the failure. SCRATCH is as for debuggee_new(). */
Timeline *timeline_new(const RecordedRun *run, const char *scratch, Cancel *cancel, GError **error);
void timeline_free(Timeline *timeline);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Timeline, timeline_free)

const TimelineSpan *timeline_span(const Timeline *timeline);
/* For looking at the present state. */
Debuggee *timeline_debuggee(const Timeline *timeline);
const DebugStop *timeline_now(const Timeline *timeline);
/* False if EVENT is no hold of the failing process. */
bool timeline_find_hold(const Timeline *timeline, const StallEvent *event, Landmark *hold);
/* Whether the run has ever differed from the recorded one, or from itself. */
bool timeline_has_diverged(const Timeline *timeline);

/* To the process's first position that is not before GOAL, within the span. */
bool timeline_seek(Timeline *timeline, Position goal, GError **error);

typedef struct {
    bool backwards;
    int step;           /* A thread, to move by one of its instructions; or 0. */
    const Traps *traps; /* May be NULL. */
    /* A watchpoint stops it short of the access, as ARM's do, and not just beyond. */
    bool stops_short;
    bool (*is_interrupted)(void *data); /* May be NULL. */
    void *data;
} Move;

typedef enum {
    ARRIVED_BY_STEP,
    ARRIVED_AT_HIT,
    ARRIVED_AT_FAILURE,
    ARRIVED_AT_LIMIT, /* There is no more of the run in that direction. */
    ARRIVED_BY_INTERRUPT,
} ArrivalKind;

typedef struct {
    ArrivalKind kind;
    int tid;
    DebugHit hit;
} Arrival;

bool timeline_move(Timeline *timeline, const Move *move, Arrival *arrival, GError **error);

/* The last hit of MOVE's traps from BEGIN up to END, if any. It is then somewhere else. */
bool timeline_find_last(Timeline *timeline, const Move *move, Position begin, Position end,
                        DebugHit *hit, GError **error);

/* An experiment: changes memory, and so leaves the recorded run until the next seek. */
bool timeline_change(Timeline *timeline, uint64_t address, const void *data, size_t size);
/* Goes on with it to GOAL. False if the process is not then at exactly that position. TRAPS, and
 * HIT for the last of their hits, may be NULL. */
bool timeline_try(Timeline *timeline, Position goal, const Traps *traps, DebugHit *hit);
