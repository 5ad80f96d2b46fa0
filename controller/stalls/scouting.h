/* Plans a program's scouts (workers/plugin/scout/scout.c), and the runs that they propose. */
#pragma once

#include "controller/stalls/aim.h"
#include "controller/stalls/script.h"

typedef struct Scouting Scouting;

/* PROFILE keeps what has been tried, and must outlive it. */
Scouting *scouting_new(Profile *profile);
void scouting_free(Scouting *scouting);

/* Lets scouts have SHARE of the processor time, less than 1. They have half of it otherwise. */
void scouting_set_share(Scouting *scouting, double share);

/* Gives SPEC the plan and the seed of a run that a scout has proposed. False if there is none. */
bool scouting_next_proposal(Scouting *scouting, RunSpec *spec);

bool scouting_is_due(const Scouting *scouting);

/* What a scout is planned from. */
typedef struct {
    PlanHeader header; /* With its seed, date, poison and start. */
    const GArray *aim; /* The AddressRanges that it is aimed at; NULL for none. */
    Micros cpu;        /* The rest are of an ordinary run. */
    uint64_t length;   /* In instructions. */
    Micros sleep;      /* The usual length of its sleeps; 0 if it has none. */
} ScoutOrder;

/* Makes SPEC a scout, and may replace its seed. */
void scouting_plan(Scouting *scouting, const ScoutOrder *order, RunSpec *spec);

/* For every steered run; RESULT is NULL if it was lost. True if it was a scout. */
bool scouting_observe(Scouting *scouting, const RunSpec *spec, const RunResult *result);

/* How often a scout has reached the run's end with no first switch left to try. */
int scouting_rounds(const Scouting *scouting);

/* Gives up the round that is under way. */
void scouting_start_afresh(Scouting *scouting);
