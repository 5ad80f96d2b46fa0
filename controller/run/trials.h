/* The commonest policy: run one target a number of times, and count how often a cluster shows. */
#pragma once

#include "controller/investigate/steering.h"
#include "controller/run/summary.h"

typedef struct {
    Target *target;
    Purpose purpose;
    ClusterId cluster;
    Steering *steering;  /* NULL for plain runs. */
    int64_t runs;        /* At most this many. */
    int64_t enough_hits; /* Starts no more after this many; 0 for no such limit. */
    Micros time;         /* Starts no more after this long; 0 for no such limit. */
    double share;        /* 0 for the ordinary one. */
    bool cold;           /* No warm starts. */
    Summary *summary;    /* If set, the runs are added to it, and shown as progress. */
} TrialSpec;

typedef struct {
    int64_t hits;
    int64_t passes; /* Runs that could have shown the cluster, and passed. */
    int64_t others; /* Runs that say nothing: other failures, skips, faults, learning. */
    Micros wall;    /* Summed over the runs. */
    Micros cpu;
} Tally;

/* Adds to TALLY, even when it fails. */
bool trials_run(Farm *farm, const TrialSpec *spec, Tally *tally, Cancel *cancel, GError **error);
