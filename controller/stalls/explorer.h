/* Searches for stalls that make a program fail. It decides when to make a learning run, and which
 * strategy each other run gets. Strategies get more runs if they bring new failures, or at least
 * orders of events that have not been seen. The caller makes one call at a time. */
#pragma once

#include "controller/stalls/aim.h"
#include "controller/stalls/strategy.h"
#include "jobs/run.h"

typedef struct Explorer Explorer;

/* Takes PROFILE, which is of JOB. */
Explorer *explorer_new(Profile *profile, Job *job);
void explorer_free(Explorer *explorer);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Explorer, explorer_free)

Profile *explorer_profile(Explorer *explorer);

/* Takes AIM, which then gets SHARE of the runs. */
void explorer_aim(Explorer *explorer, Aim *aim, double share);

/* The aim has every place at which the failure needs a stall. So scouts leave other code alone, and
 * its system calls too. */
void explorer_trust_aim(Explorer *explorer);

/* Scouts leave the run before that alone. Other runs still search all of it. */
void explorer_start_scouts_at(Explorer *explorer, uint64_t instruction);

/* Has every run poison freed memory, or none. By default those of one seed in four do. */
void explorer_set_poison(Explorer *explorer, bool poison);

/* Has most runs reorder accesses, or none. By default a share that suits the architecture does. */
void explorer_set_reordering(Explorer *explorer, bool needed);

/* Waits until the aimed names have been looked up, which is done in the background. */
void explorer_await_aim(Explorer *explorer);

/* Lets scouts have SHARE of the processor time, less than 1. They have half of it otherwise. */
void explorer_share_with_scouts(Explorer *explorer, double share);

/* How often scouts have tried every switch that they could find, near the aim if there is one. */
int explorer_rounds(const Explorer *explorer);

/* These set SPEC's stalls, and may replace its seed with one that other runs have had. The plan may
 * depend on that seed, so the caller must not change it afterwards. */
void explorer_next(Explorer *explorer, RunSpec *spec);
void explorer_next_learning(Explorer *explorer, RunSpec *spec);

/* From a learning run that this explorer did not hand out. */
void explorer_learn(Explorer *explorer, const StallTrace *trace);

/* RESULT is NULL for a run that was lost. NEW_FAILURE says that it failed in a way that was not yet
 * known. False if the run held no thread for want of a profile. */
bool explorer_observe(Explorer *explorer, const RunSpec *spec, const RunResult *result,
                      bool new_failure);

/* Forgets which stalls and switches have been tried, but not what has been learned. */
void explorer_start_afresh(Explorer *explorer);
