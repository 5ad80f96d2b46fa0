/* What a bisection tests with: a cluster's cell, a user's command, or a knob. */
#pragma once

#include "controller/model/bisect/method.h"
#include "controller/run/trials.h"

/* Something to be run: a point, or a revert. */
typedef struct {
    const char *name;
    int point;                  /* -1 for a revert. */
    const char *const *commits; /* For each track; NULL for a knob. */
} Subject;

typedef struct {
    char *problem; /* Why it cannot be tested; NULL if it can. */
    bool built;
    bool dearer; /* It was priced as prebuilt, but is not. Nothing was done. */
} Readiness;

/* Embed it first in the prober's own state. */
typedef struct Prober Prober;
struct Prober {
    /* Sets the cost of each point and of a run, in seconds, and `least_runs`. */
    void (*price)(Prober *prober, BisectGraph *graph);

    bool (*prepare)(Prober *prober, const Subject *subject, Readiness *readiness, Cancel *cancel,
                    GError **error);

    /* Runs what was last prepared, within the runs, hits and time of LIMITS. Adds to TALLY. */
    bool (*run)(Prober *prober, const TrialSpec *limits, Tally *tally, Cancel *cancel,
                GError **error);

    /* If set, names the way in which runs are made just now. The string is the prober's. */
    const char *(*series)(Prober *prober);

    /* After this many runs that said nothing, and next to none that did, a point is given up. */
    int64_t most_silent;
};

/* Of measured times, in seconds. */
typedef struct {
    double sum;
    double count;
} Mean;

static inline void mean_add(Mean *mean, Micros time, int64_t count)
{
    mean->sum += (double)time / SECOND;
    mean->count += (double)count;
}

static inline double mean_or(const Mean *mean, double guess)
{
    return mean->count > 0 ? MAX(mean->sum / mean->count, 1e-6) : guess;
}
