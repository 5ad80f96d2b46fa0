/* Finds, in a failing run's conflict log, the accesses that got into each hold's window. */
#pragma once

#include "controller/stalls/call_stacks.h"

enum {
    MOST_WINDOWS = 4 /* Only the last holds of a run are explained. */
};

typedef struct {
    const StallEvent *event;
    HoldWindow hold; /* Its place is exact, unless the hold is at a moment. */
    /* The likeliest conflicts with what other threads did meanwhile. In the first, the held
     * thread's access is the earlier one, and in the second the later. Either may be NULL. */
    const Conflict *before;
    const Conflict *after;
} Window;

typedef struct {
    GArray *windows; /* Window, the likeliest to be the race first. */
    /* The likeliest of all. It is the first window's, unless none has any. May be NULL. */
    const Conflict *race;
    CallStacks *stacks; /* Of all of these. */
} WindowAnalysis;

/* RUN had PLAN_CONFLICTS, and must outlive the result. FAILED_AT is where its failure showed, or
 * NULL. */
WindowAnalysis windows_analyse(const Symbolizer *symbolizer, const SteeredRun *run,
                               const CodeLocation *failed_at);
void window_analysis_clear(WindowAnalysis *analysis);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(WindowAnalysis, window_analysis_clear)

/* Has PLAN, which repeats RUN, log the conflicts around RUN's last holds. */
void windows_watch(const SteeredRun *run, StallPlan *plan);
