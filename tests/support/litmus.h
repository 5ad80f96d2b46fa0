/* Runs the litmus tests that tests/litmus/litmus.py has prepared. */
#pragma once

#include "jobs/job.h"

/* Each test gets RUNS steered runs, each of many trials. Their
 * final states go to `outcomes` in FOLDER. FLAGS are the plans'. */
void litmus_run(Arch arch, const char *folder, int runs, uint64_t flags);
