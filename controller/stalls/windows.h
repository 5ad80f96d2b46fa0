/* Finds, in a failing run's conflict log, the accesses that got into each hold's window, and the
 * one that led straight to the failure. */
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
    GArray *holds;   /* ThreadPoint: where each of the last RECIPE_SHORT was, as they ended. */
    /* In which the failing thread, as it was about to fail, used what another had left. It is none
     * of the first window's, and may be NULL. */
    const Conflict *last;
    const Conflict *race; /* The likeliest: that one, or one of the first window's. May be NULL. */
    CallStacks *stacks;   /* Of all of these. */
} WindowAnalysis;

/* How a run failed. */
typedef struct {
    const LoggedThread *thread; /* NULL if it is not known. */
    GPtrArray *functions;       /* The names of the user's own on its stack, innermost first. */
    bool was_handled;           /* A signal handler then reported the failure. */
    bool hangs;
    bool is_poisoned; /* The run's allocators overwrote freed memory. */
} FailingStack;

/* RUN had PLAN_CONFLICTS, and must outlive the result. */
WindowAnalysis windows_analyse(const Symbolizer *symbolizer, const SteeredRun *run,
                               const FailingStack *failing);
void window_analysis_clear(WindowAnalysis *analysis);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(WindowAnalysis, window_analysis_clear)

/* Has PLAN, which repeats RUN, log the conflicts around RUN's last holds. */
void windows_watch(const SteeredRun *run, StallPlan *plan);
