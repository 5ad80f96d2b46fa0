/* Carries out the method's steps with a prober. Counts go through the store after every step, so a
 * bisection loses little when it is killed, and goes on from where it was. */
#pragma once

#include "controller/investigate/bisect/commit_range.h"
#include "controller/investigate/bisect/prober.h"
#include "controller/store/bisections.h"

/* What one call may spend; 0 for no limit. */
typedef struct {
    Micros time;
    int64_t runs;
    int64_t builds;
} Budget;

typedef struct {
    Store *store;
    BisectionId id;
    BisectGraph *graph;
    CommitRange *commit_range; /* NULL for a knob, whose points are named by their index. */
    Prober *prober;
    Budget budget;
    const GPtrArray *head_start; /* PointCounts from other runs; may be NULL. */
    ClusterId cluster;           /* For the report, as is `cell`. */
    const char *cell;
    bool quiet;
    Activity *activity; /* May be NULL. */
} Bisection;

typedef struct {
    BisectVerdict verdict; /* BISECT_UNFINISHED if the budget ran out. */
    int best;
    double confidence;
    BisectionReport *report; /* NULL without a course. */
} Conclusion;

/* The caller owns the report, which is set even if it was cancelled. */
bool bisection_run(const Bisection *bisection, Conclusion *conclusion, Cancel *cancel,
                   GError **error);
