/* Answers "who wrote this word?" for a cluster, unasked, by going backwards in a replay. */
#pragma once

#include "controller/run/farm.h"

/* Stores what it finds, which is nothing unless the failure is a bad pointer or a damaged heap, and
 * experiments confirm each link of the chain. If another cluster is of the same corruption, it
 * merges the two. It is no error if the cluster cannot be replayed. */
bool last_write_find(Farm *farm, ClusterId cluster, Cancel *cancel, GError **error);

/* The same for each open cluster with a recipe that has not been tried. */
bool last_write_find_all(Farm *farm, Cancel *cancel, GError **error);
