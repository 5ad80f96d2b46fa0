/* The policy for "run this N times": runs one target, and counts how often a cluster shows. A run
 * in which it shows is a *hit*; one that really tested and did not show it is a *miss*. */
#pragma once

#include "controller/run/summary.h"

/* Chooses the stalls and seed of each run. Embed it first in the planner's own state. trials_run()
 * makes one call at a time, and never with the loop's lock held. */
typedef struct RunPlanner RunPlanner;
struct RunPlanner {
    void (*plan)(RunPlanner *planner, RunSpec *spec);

    /* Called once for each planned run. False if its passing would be no evidence that the bug is
     * absent, for example because it never reached the stalled lines. */
    bool (*observe)(RunPlanner *planner, const RunSpec *spec, const RunCompletion *completion);

    /* Set by observe() to start no more runs. Each trials_run() begins by clearing it. */
    _Atomic bool enough;
};

typedef struct {
    Target *target;
    Purpose purpose;
    ClusterId cluster;
    RunPlanner *planner;   /* NULL for plain runs. */
    int64_t runs;          /* At most this many. */
    int64_t enough_hits;   /* Starts no more after this many; 0 for no such limit. */
    int64_t enough_passes; /* The same, for the tally's passes. */
    Micros deadline;   /* By clock_now(): runs that are under way then are cancelled. 0 for none. */
    Micros time;       /* Starts no more after this long; 0 for no such limit. */
    double share;      /* 0 for the ordinary one. */
    bool cold;         /* No warm starts. */
    Summary *summary;  /* If set, the runs are added to it, and shown as progress. */
    const char *label; /* If set, progress is this and the tally, in place of the summary's. */
} TrialSpec;

typedef struct {
    int64_t hits;
    int64_t passes; /* Runs that could have shown the cluster, and passed but for other cases. */
    int64_t others; /* Runs that say nothing: other failures, skips, faults, learning. */
    Micros wall;    /* Summed over the runs. */
    Micros cpu;
    int64_t misses; /* Each is also in `passes` or `others`. */
} Tally;

int64_t tally_runs(const Tally *tally);

/* Adds to TALLY, even when it fails. */
bool trials_run(Farm *farm, const TrialSpec *spec, Tally *tally, Cancel *cancel, GError **error);
