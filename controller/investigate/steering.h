/* Chooses the stalls for the runs of one target, and learns from what they did. What it learns is
 * kept in the state folder, for later runs and other commits. Calls on one Steering are serialised
 * by the caller; next and observe are called from policies, so they are quick. */
#pragma once

#include "controller/run/loop.h"

typedef struct Steering Steering;

/* A search for any bug. TARGET must be able to take stalls. */
Steering *steering_search(Farm *farm, Target *target, GError **error);

/* Brings CLUSTER on as well as is known, on any commit or architecture: by its recipe, with the
 * sites found again; failing that, by a search aimed at its stacks. It leaves runs plain where
 * TARGET cannot take stalls, or where the cluster comes as readily without them. */
Steering *steering_for_cluster(Farm *farm, Target *target, ClusterId cluster, GError **error);

/* Saves what was learned. */
void steering_free(Steering *steering);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Steering, steering_free)

/* Sets SPEC's stalls and, for a recipe that needs it, its seed. */
void steering_next(Steering *steering, RunSpec *spec);

/* Every spec comes back here. False if a pass in this run is no evidence that the cluster is
 * absent: it only learned, or never reached the recipe's sites. */
bool steering_observe(Steering *steering, const RunSpec *spec, const RunCompletion *completion);

/* The parts of steering_for_cluster(), to be weighed apart. Every pass under these is evidence, so
 * long as a recipe's stalls were all reached. */
typedef enum {
    PURSUE_RECIPE, /* The recipe alone, or the failure's seed if there is none. */
    PURSUE_NEARBY, /* A fresh search near the recipe's stalls and the failure's stacks. */
} Pursuit;

Steering *steering_pursue(Farm *farm, Target *target, ClusterId cluster, Pursuit pursuit,
                          GError **error);

/* The failure to take a target from, when the cluster is to be run again as it first was. */
StoredFailure *steering_origin(Farm *farm, ClusterId cluster, GError **error);
