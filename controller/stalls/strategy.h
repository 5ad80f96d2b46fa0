/* The ways of turning a profile into one run's plan. */
#pragma once

#include "base/clock.h"
#include "controller/stalls/script.h"

enum {
    LONG_RUN = SECOND / 2 /* Of processor time. */
};

typedef enum {
    STRATEGY_FOCUS,   /* Interleaves all the uses of a few words or locks. */
    STRATEGY_SHUFFLE, /* Interleaves all the rare sites of a stretch of code. */
    STRATEGY_DELAY,   /* Holds a thread or two for long, so that even sleepers overtake them. */
    STRATEGY_THREADS, /* Orders whole threads, as they start, wait, wake and end. */
    STRATEGY_SWEEP,   /* Holds as many sites as the budget allows, each briefly. */
    STRATEGY_AMBUSH,  /* See ambush.h. */
    STRATEGY_COUNT,
} Strategy;

typedef struct {
    Profile *profile; /* The sites that are chosen are counted as tried. */
    Random *random;
    Micros cpu; /* Of an ordinary run. */
    Micros wall;
    uint16_t scope;         /* The flags that a site needs to be started from. Some have them. */
    const SteeredRun *take; /* A recent run that passed, or NULL. */
    GHashTable *victims;    /* How often each visit has been ambushed. */
    GArray *visits;         /* uint32_t: those at which a known bug is held. */
} Terrain;

/* How many shared sites have the flags SCOPE. */
guint strategy_count(const Profile *profile, uint16_t scope);

/* With limits, but no points. */
StallPlan *strategy_empty_plan(const Terrain *terrain);
StallPlan *strategy_plan(Strategy strategy, const Terrain *terrain);

/* How much of the effort it deserves, before anything is known of its results. */
double strategy_prior(Strategy strategy, const Terrain *terrain);

/* POINT, which is at SITE, moved to the next instruction. */
PlanPoint strategy_just_after(const ProfileSite *site, PlanPoint point);

/* Has PLAN log the rare sites near its steps, and all that share a word with them. */
void strategy_watch(StallPlan *plan, const Profile *profile);
