/* Chooses the stalls and seeds that are likeliest to make one cluster's failure happen on a target.
 * The caller makes one call on a Steering at a time. */
#pragma once

#include "controller/investigate/repro_source.h"
#include "controller/run/trials.h"

typedef struct Steering Steering;

enum {
    /* Of so many runs that really test, at least one is evidence. */
    STEERING_MOST_INCONCLUSIVE = 100
};

/* Works on any commit or architecture. It replays the cluster's recipe, with the stalled places
 * found again in TARGET's build, and also searches near the failure's stacks. It leaves runs plain
 * if TARGET cannot take stalls, or if the cluster comes often enough without them. Getting ready
 * may take a few runs, which are given up at DEADLINE, unless that is 0. */
Steering *steering_for_cluster(Farm *farm, Target *target, ClusterId cluster, Micros deadline,
                               GError **error);
/* The same for SOURCE. LABEL, which may be NULL, names TARGET's build in progress lines. */
Steering *steering_new(Farm *farm, Target *target, const ReproSource *source, const char *label,
                       Micros deadline, GError **error);

typedef enum {
    STEER_BOTH_WAYS, /* At first. A pass is evidence only at the end of a whole search. */
    STEER_BY_RECIPE, /* The recipe alone, or the failure's seed if there is none. */
    STEER_NEARBY,    /* A fresh search near the recipe's stalls and the failure's stacks. */
} SteeringMethod;

/* With only one of the two methods, their results can be weighed apart. Every pass is then
 * evidence, except one that did not reach all of the recipe's stalls. A search has had enough at
 * the end of each round. */
void steering_use(Steering *steering, SteeringMethod method);

/* A *round* of the search goes on until it has no untried order left near the recipe's places, or
 * until the cluster shows. Then another begins, with nothing tried. */
typedef struct {
    int64_t failed;
    int64_t exhausted;
} SearchRounds;

SearchRounds steering_rounds(const Steering *steering);

/* False if all its runs are plain. */
bool steering_has_stalls(const Steering *steering);

void steering_free(Steering *steering);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Steering, steering_free)

/* For a TrialSpec. NULL if STEERING is. */
RunPlanner *steering_planner(Steering *steering);

/* The planner's two functions, for a run that is made outside trials_run(). */
void steering_next(Steering *steering, RunSpec *spec);
bool steering_observe(Steering *steering, const RunSpec *spec, const RunCompletion *completion);
