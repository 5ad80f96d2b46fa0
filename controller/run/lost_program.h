/* A program that a test cannot start may be a mistake in farm.toml, or newer than the commit under
 * test. But if the test passed on an ancestor of that commit, the project has lost the program,
 * which is a failure. */
#pragma once

#include "controller/run/farm.h"
#include "workers/run_report.h"

typedef struct {
    const Farm *farm;
    CellId cell;
    CommitId commit;
    const Job *job;
} CellOnCommit;

/* Whether the commit has lost the program that the job's command starts with. */
bool lost_program_is_first(const CellOnCommit *where);

/* Makes REPORT a failure if it is an infra error about a program that the commit has lost. */
void lost_program_blame(const CellOnCommit *where, RunReport *report);
