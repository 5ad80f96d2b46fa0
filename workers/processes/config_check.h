/* Checks that a config's arguments and variables reached the program that they are for. */
#pragma once

#include "workers/processes/process_list.h"

/* Why the run did not test JOB's config, and what to do about it; NULL if it did. VIEW is the
 * execution's. */
char *config_check_why_untested(const Job *job, const ProcessList *processes, uint64_t seed,
                                const char *view);
