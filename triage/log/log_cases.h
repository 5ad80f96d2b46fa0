/* What a log says about its cases, where the test has no results file. `farm run`, `farm import`
 * and `farm triage` all read it this way. */
#pragma once

#include "jobs/results/cases.h"

/* The cases that failed, the one that was left running, or that no test ran. NULL if the log says
 * none of these. EXIT_CODE is 0 if the run seemed to pass, and -1 if it failed without a code. */
Results *log_cases_read(const char *bytes, size_t size, int exit_code);
