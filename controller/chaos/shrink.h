/* From a failure under stalls to the few stalls that matter. */
#pragma once

#include "controller/farm.h"

/* Stores the cluster's recipe and suspects: the best that it has when BUDGET is spent. Does
 * nothing for a cluster that has a reliable one, and waits for anyone else who is shrinking it. */
bool shrink_cluster(Farm *farm, ClusterId cluster, Micros budget, double share, Cancel *cancel,
                    GError **error);

/* Shrinks the open clusters that have no good recipe yet. */
bool shrink_chore(Farm *farm, Cancel *cancel, GError **error);
