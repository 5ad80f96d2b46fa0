/* Plans a program's scouts (workers/plugin/scout/scout.c), and the runs that they propose. */
#pragma once

#include "controller/stalls/script.h"

typedef struct Scouting Scouting;

/* PROFILE keeps what has been tried, and must outlive it. */
Scouting *scouting_new(Profile *profile);
void scouting_free(Scouting *scouting);

/* Gives SPEC the plan and the seed of a run that a scout has proposed. False if there is none. */
bool scouting_next_proposal(Scouting *scouting, RunSpec *spec);

/* What a scout is planned from. */
typedef struct {
    PlanHeader header; /* With its seed, date and flags. */
    uint16_t scope;    /* The flags of the sites that it is aimed at; 0 for none. */
    Micros run_cpu;    /* Of an ordinary run. */
    uint64_t length;   /* Its instructions; 0 if that is not known. */
    Micros most_cpu;
} ScoutOrder;

/* Makes SPEC a scout, and may replace its seed. Gives about the processor time that it will take.
 */
Micros scouting_plan(Scouting *scouting, const ScoutOrder *order, RunSpec *spec);

void scouting_observe(Scouting *scouting, const SteeredRun *scout);

/* How often a scout has reached the run's end with no first switch left to try. After that all are
 * tried again, with other seeds. */
int scouting_rounds(const Scouting *scouting);

/* Gives up the round that is under way. */
void scouting_start_afresh(Scouting *scouting);
