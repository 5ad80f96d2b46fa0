/* Plans trials that all use one seed, and keeps what the threads did in the last hit. */
#pragma once

#include "controller/run/trials.h"
#include "controller/stalls/explorer.h"
#include "controller/stalls/script.h"

typedef struct {
    RunPlanner planner;
    ClusterId cluster;
    uint64_t seed;
    const StallPlan *stalls; /* With neither this nor `explorer`, runs are plain. */
    Explorer *explorer;
    bool learning;        /* Every run of the explorer's is a learning run. */
    SteeredRun *last_hit; /* NULL if there was none, or it had no stalls. */
} SeededPlanner;

/* It plans plain runs until `stalls` or `explorer` is set. */
SeededPlanner seeded_planner_make(ClusterId cluster, uint64_t seed);
void seeded_planner_clear(SeededPlanner *seeded);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SeededPlanner, seeded_planner_clear)

/* Has EXPLORER learn from one run with SEED. SPEC gives the target, cluster, share and time. */
bool seeded_planner_learn(Farm *farm, TrialSpec spec, uint64_t seed, Explorer *explorer,
                          Cancel *cancel, GError **error);
