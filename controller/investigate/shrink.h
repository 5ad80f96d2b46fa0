/* From a failure under stalls to the few stalls that matter. */
#pragma once

#include "controller/run/farm.h"

typedef struct {
    /* The processor time of the search that found it, which shrinking may use as well, or 2 s if
     * that is more. With 0, that of all the search runs of the failure's cell. */
    Micros search_cpu;
    Micros time;  /* By the clock. */
    double share; /* Of the machine. */
} ShrinkSpec;

/* Stores the cluster's recipe and suspects: the shortest that it has when its budget is spent. Does
 * nothing for a cluster that has a short one, and waits for anyone else who is shrinking it. */
bool shrink_cluster(Farm *farm, ClusterId cluster, const ShrinkSpec *spec, Cancel *cancel,
                    GError **error);

/* Shrinks one of the open clusters that have no short recipe yet. Sets FOUND if there is one. */
bool shrink_next(Farm *farm, bool *found, Cancel *cancel, GError **error);
