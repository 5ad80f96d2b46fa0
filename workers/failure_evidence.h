/* Turns what a failed run left behind into its report's failures and artifacts. */
#pragma once

#include "base/cancel.h"
#include "triage/log/scan.h"
#include "workers/judge.h"
#include "workers/processes/crash_list.h"
#include "workers/run_report.h"

typedef struct {
    const Job *job;
    const Execution *execution;
    GBytes *output;
    const char *core; /* One of the execution's written files, or NULL. */
    const LogFormats *formats;
    Cancel *cancel;
    const Crash *crash; /* What failed, if the exit status and the core do not show it; or NULL. */
    bool output_misleads; /* It has the messages of crashes that were expected. */
} FailedRun;

/* The most useful core among the files that the run wrote; NULL if there is none. */
const char *failure_evidence_find_core(const Execution *execution);

/* The stacks in the latest core that the run wrote; NULL if there is none. */
Evidence *failure_evidence_of_last_core(const Job *job, Execution *execution, Cancel *cancel);

/* A text that is the same whenever this crash of the run recurs, and differs for other crashes. */
char *failure_evidence_signature(const FailedRun *run, const Crash *crash);

/* Adds the failures and their files to REPORT. The evidence may refine its outcome, for example
 * from a wrong exit status to an assertion. */
void failure_evidence_collect(RunReport *report, const FailedRun *run, const Judgement *judgement);
