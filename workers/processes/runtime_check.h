/* Checks that the runtime which a preset is for took part in a run. Any other program ignores the
 * preset's settings, and would pass with no stress at all. The [identity] table of each preset file
 * says how its runtime is recognised. */
#pragma once

#include "workers/processes/process_list.h"

typedef struct RuntimeCheck RuntimeCheck;

/* JOB must outlive it. It reads each program once. */
RuntimeCheck *runtime_check_new(const Job *job);
void runtime_check_free(RuntimeCheck *check);

/* Why the run did not test the job's presets; NULL if it did. VIEW is the execution's. */
char *runtime_check_why_untested(RuntimeCheck *check, const ProcessList *processes,
                                 const char *view);
