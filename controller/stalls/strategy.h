/* The ways of turning a profile into one run's plan. */
#pragma once

#include "controller/stalls/terrain.h"

typedef enum {
    STRATEGY_FOCUS,   /* Interleaves all the uses of a few words or locks. */
    STRATEGY_SHUFFLE, /* Interleaves all the rare sites of a stretch of code. */
    STRATEGY_THREADS, /* Orders whole threads, as they start, wait, wake and end. */
    STRATEGY_SWEEP, /* Holds a thread or two at a time, at many sites, while all others overtake. */
    STRATEGY_COUNT,
} Strategy;

/* How many shared sites have the flags SCOPE. */
guint strategy_count(const Profile *profile, uint16_t scope);

/* With limits, but no points. */
StallPlan *strategy_empty_plan(const Terrain *terrain);
StallPlan *strategy_plan(Strategy strategy, const Terrain *terrain);

/* How much of the effort it deserves, before anything is known of its results. */
double strategy_prior(Strategy strategy, const Terrain *terrain);
