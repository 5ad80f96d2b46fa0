/* Which programs and libraries differ between two jobs of one test. */
#pragma once

#include "jobs/job.h"

/* The sorted names of those that differ, or that only one job has. It compares what each command
 * names, the libraries that the loader would take for those, and the rest of each job's build.
 * LOADED has the guest's paths of the files that ran in a failure. Those beside the control's
 * program are compared too, since it may have opened them itself. */
GStrv binary_changes(const Job *control, const Job *candidate, const GPtrArray *loaded);
