/* Chooses the instruction at which a run's plan takes effect. Up to there, all runs with one seed
 * are the same, so a worker can fork them from a snapshot. That pays only if the seed is used
 * again, so a run that skips much shares its seed with the next few. */
#pragma once

#include "controller/stalls/script.h"

typedef enum {
    START_CONCURRENT, /* Just before the second thread: nothing earlier can race. */
    START_LATE,       /* Past most of a runtime's start-up. */
    START_AIMED,      /* Just before the first use of an aimed site. */
    START_ADDED,      /* The same for a library of the user's. */
    START_KIND_COUNT,
} StartKind;

/* All zero at first. Positions are counts of instructions, and 0 while they are unknown. */
typedef struct {
    uint64_t length;                     /* Of the shortest run that passed. */
    uint64_t duration;                   /* The same, in nanoseconds of the guest's clock. */
    uint64_t earliest[START_KIND_COUNT]; /* As seen so far. */
    uint64_t seed;
    uint64_t chosen[START_KIND_COUNT]; /* For that seed. */
    int uses_left;
    unsigned seeds;
} Starts;

/* Gives the start for a run whose stalls are in SCOPE, and may replace SPEC's seed. */
uint64_t starts_choose(Starts *starts, const Profile *profile, uint16_t scope, Random *random,
                       RunSpec *spec);

/* Roughly the share of a run's visits to SCOPE that come before START. */
double starts_skipped(const Starts *starts, uint64_t start, uint16_t scope);

/* If PLAN starts early enough, has it show where aimed and added code first runs. */
void starts_watch(const Starts *starts, const Profile *profile, StallPlan *plan);

/* RUN passed. */
void starts_observe(Starts *starts, const Profile *profile, const SteeredRun *run);

/* Whether JOB's command has the run's seed in it. */
bool starts_job_is_given_seed(const Job *job);
