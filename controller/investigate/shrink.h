/* From a failure under stalls to the few stalls that matter. */
#pragma once

#include "controller/run/farm.h"

enum {
    SHRINK_RUNS = 400
};

/* Shrinking takes as long as SHRINK_RUNS of the failing run, within these bounds. */
typedef struct {
    Micros least;
    Micros most;
    double share; /* Of the machine. */
} ShrinkSpec;

/* Stores the cluster's recipe and suspects: the best that it has when its time is spent. Does
 * nothing for a cluster that has a short, reliable one, and waits for anyone else who is shrinking
 * it. */
bool shrink_cluster(Farm *farm, ClusterId cluster, const ShrinkSpec *spec, Cancel *cancel,
                    GError **error);

/* Shrinks the open clusters that have no good recipe yet. */
bool shrink_task(Farm *farm, Cancel *cancel, GError **error);
