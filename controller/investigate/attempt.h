/* Runs one target until a cluster has shown, or has failed to show, a given number of times. Unlike
 * controller/run/trials.h it starts no run whose result it will not need, and keeps the last hit.
 */
#pragma once

#include "controller/run/loop.h"
#include "controller/stalls/explorer.h"
#include "controller/stalls/script.h"

typedef struct {
    Farm *farm;
    Target *target;
    ClusterId cluster;
    uint64_t seed;
    double share;
    Micros deadline; /* On clock_now(); 0 for none. */
    bool idles;      /* Its failure takes time but no processor, as a deadlock does. */
    Cancel *cancel;
} TrialContext;

typedef struct {
    const StallPlan *plan; /* With neither this nor `explorer`, runs are plain. */
    Explorer *explorer;
    bool learn;    /* The explorer's runs all learn. */
    int most_hits; /* It ends at either. */
    int most_misses;

    int hits;
    int misses;
    SteeredRun *take; /* Of the last hit, if that had stalls. */
} Attempt;

void attempt_clear(Attempt *attempt);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Attempt, attempt_clear)

bool attempt_run(const TrialContext *context, Attempt *attempt, GError **error);

/* Has EXPLORER learn from one run. */
bool attempt_learn(const TrialContext *context, Explorer *explorer, GError **error);
