/* Tells whether a build would ignore a job's stress settings, by the [[check]] tables of the
 * presets. It goes by the job's environment, so the user's own configs are checked too.
 * Thread-safe, and reads each library once. */
#pragma once

#include "jobs/job.h"
#include "jobs/project/presets.h"

typedef struct StressChecker StressChecker;

StressChecker *stress_checker_new(const Presets *presets);
void stress_checker_free(StressChecker *checker);

/* Why JOB's settings would be ignored; NULL if they would not. If the runtime's library cannot be
 * found, that is a reason only for a test of that RUNTIME, since another program may use the
 * variables in its own way. */
char *stress_checker_why_ignored(StressChecker *checker, const Job *job, Runtime runtime);
