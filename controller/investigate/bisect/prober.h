/* A prober prepares and runs the points that the driver chooses. There is one for a cluster's cell,
 * one for a user's command, and one for a knob. */
#pragma once

#include "controller/model/bisect/method.h"
#include "controller/run/trials.h"

/* What is to be tested: a point, or the newer end with the culprit reverted. */
typedef struct {
    const char *name;           /* What its runs are counted under. */
    int point;                  /* -1 for a revert. */
    const char *const *commits; /* One for each repository; NULL for a knob. */
} ProbeTarget;

typedef struct {
    char *problem;  /* Why it cannot be tested; NULL if it can. */
    bool built;     /* It took a new build. */
    bool cost_rose; /* It was expected to be prebuilt, but must be built. Nothing was done. */
} PrepareResult;

/* Embed it first in the prober's own state. */
typedef struct Prober Prober;
struct Prober {
    /* Sets the cost of each point and of a run, in seconds, and `min_runs`. */
    void (*estimate_costs)(Prober *prober, BisectGraph *graph);

    bool (*prepare)(Prober *prober, const ProbeTarget *probe, PrepareResult *prepared,
                    Cancel *cancel, GError **error);

    /* Runs what was last prepared, within the runs, hits and time of LIMITS. Adds to TALLY. */
    bool (*run)(Prober *prober, const TrialSpec *limits, Tally *tally, Cancel *cancel,
                GError **error);

    /* Names how runs are being made now (see PointCounts.series). May be NULL. The prober owns the
     * string. */
    const char *(*series)(Prober *prober);

    /* A point is untestable once it has had this many inconclusive runs, such as skips, and as many
     * again for each hit or pass. */
    int64_t max_inconclusive;
};

/* The mean of some measured times, in seconds. */
typedef struct {
    double sum;
    double count;
} RunningMean;

static inline void running_mean_add(RunningMean *mean, Micros time, int64_t count)
{
    mean->sum += (double)time / SECOND;
    mean->count += (double)count;
}

static inline double running_mean_or(const RunningMean *mean, double guess)
{
    return mean->count > 0 ? MAX(mean->sum / mean->count, 1e-6) : guess;
}
