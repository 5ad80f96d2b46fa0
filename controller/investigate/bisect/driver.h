/* Carries out the method's steps with a prober. The counts are stored after every step, so a
 * bisection that is killed loses little, and can be resumed. */
#pragma once

#include "controller/investigate/bisect/commit_range.h"
#include "controller/investigate/bisect/prober.h"
#include "controller/store/bisections.h"

/* What one call may spend; 0 for no limit. */
typedef struct {
    Micros time;
    int64_t runs;
    int64_t builds;
} BisectBudget;

typedef struct {
    Store *store;
    BisectionId id;
    BisectGraph *graph;
    CommitRange *commit_range; /* NULL for a knob, whose points are named by their index. */
    Prober *prober;
    BisectBudget budget;
    const GPtrArray *search_counts; /* PointCounts from the search; may be NULL. */
    ClusterId cluster;              /* For the report, as is `cell`. */
    const char *cell;
    bool quiet;
    Activity *activity; /* May be NULL. */
} Bisection;

typedef struct {
    BisectVerdict verdict; /* BISECT_UNFINISHED if the budget ran out. */
    int best;              /* The likeliest point. */
    double confidence;
    BisectionReport *report; /* NULL for a knob. */
} BisectResult;

/* The caller owns the report, which is set even if it was cancelled. */
bool bisection_run(const Bisection *bisection, BisectResult *result, Cancel *cancel,
                   GError **error);
