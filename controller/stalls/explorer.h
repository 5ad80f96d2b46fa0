/* The search: when to learn, and which strategy each run gets. Effort moves to the strategies that
 * bring failures, or at least orders of events that have not been seen. */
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

/* A bug is known to need a hold at that visit to a site, counted from 0. */
void explorer_favour_visit(Explorer *explorer, uint32_t visit);

/* Waits for what is being looked up in the background. */
void explorer_await_aim(Explorer *explorer);

/* These set SPEC's stalls. */
void explorer_next(Explorer *explorer, RunSpec *spec);
void explorer_next_learning(Explorer *explorer, RunSpec *spec);

/* From a learning run that this explorer did not hand out. */
void explorer_learn(Explorer *explorer, const StallTrace *trace);

/* RESULT is NULL for a run that was lost. NEWS says that it failed in a way that was not yet known.
 * False if the run held no thread for want of a profile. */
bool explorer_observe(Explorer *explorer, const RunSpec *spec, const RunResult *result, bool news);
