/* Tells whether a build would ignore a job's stress settings, by the [[check]] tables of the
 * presets. It goes by the job's environment, so the user's own configs are checked too.
 * Thread-safe, and reads each library once. */
#pragma once

#include "jobs/job.h"
#include "jobs/project/presets.h"

typedef struct StressChecker StressChecker;

StressChecker *stress_checker_new(const Presets *presets);
void stress_checker_free(StressChecker *checker);

/* NULL if nothing is ignored. A test of RUNTIME whose library cannot be found gets a reason too;
 * any other program may give the variables a meaning of its own. */
char *stress_checker_why_ignored(StressChecker *checker, const Job *job, Runtime runtime);
