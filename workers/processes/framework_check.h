/* Checks the options of a run's test programs, where their output cannot show that no test ran. */
#pragma once

#include "workers/processes/process_list.h"

/* Why the run may have tested nothing, and what to do about it; NULL if there is no such reason.
 * VIEW is the execution's. */
char *framework_check_why_untested(const Job *job, const ProcessList *processes, const char *view);
