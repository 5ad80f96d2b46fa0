/* Turns what a failed run left behind into its report's failures and artifacts. */
#pragma once

#include "triage/log/scan.h"
#include "workers/judge.h"

typedef struct {
    const Job *job;
    const Execution *execution;
    GBytes *output;
    const char *core; /* One of the execution's written files, or NULL. */
    const LogFormats *formats;
    Cancel *cancel;
} Remains;

/* The core that tells most, among the files that the run wrote; NULL if there is none. */
const char *gather_find_core(const Execution *execution);

/* Adds the output as an artifact: all of it, or its head and tail. */
void gather_log(Report *report, const Execution *execution, GBytes *output);

/* For a failure. REPORT's result starts as VERDICT says, and is refined by the evidence. */
void gather_evidence(Report *report, const Remains *remains, const Verdict *verdict);
