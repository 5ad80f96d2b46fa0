/* Chooses the stalls and seeds that are likeliest to make one cluster's failure happen on a target.
 * The caller makes one call on a Steering at a time. */
#pragma once

#include "controller/investigate/repro_source.h"
#include "controller/run/trials.h"

typedef struct Steering Steering;

/* Works on any commit or architecture. It replays the cluster's recipe, with the stalled places
 * found again in TARGET's build, and also searches near the failure's stacks. It leaves runs plain
 * if TARGET cannot take stalls, or if the cluster comes often enough without them. */
Steering *steering_for_cluster(Farm *farm, Target *target, ClusterId cluster, GError **error);

typedef enum {
    STEER_BY_RECIPE, /* The recipe alone, or the failure's seed if there is none. */
    STEER_NEARBY,    /* A fresh search near the recipe's stalls and the failure's stacks. */
} SteeringMethod;

/* Uses only one of the two methods, so that their results can be weighed apart. Every pass is then
 * evidence, except one that did not reach all of the recipe's stalls. */
Steering *steering_by_method(Farm *farm, Target *target, const ReproSource *source,
                             SteeringMethod method, GError **error);

void steering_free(Steering *steering);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Steering, steering_free)

/* For a TrialSpec. NULL if STEERING is. */
RunPlanner *steering_planner(Steering *steering);

/* The planner's two functions, for a run that is made outside trials_run(). */
void steering_next(Steering *steering, RunSpec *spec);
bool steering_observe(Steering *steering, const RunSpec *spec, const RunCompletion *completion);
