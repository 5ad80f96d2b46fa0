/* A worker reports any error of the dynamic loader as an infra error, since the image may lack a
 * library. Only the controller knows what the project builds, and so when the fault is the
 * commit's.
 */
#pragma once

#include "workers/run_report.h"

/* Where the files of a run came from. */
typedef struct {
    const Job *job;
    const char *state; /* The folder that holds the project's builds; NULL if it tests none. */
    bool built_here;   /* The farm made this very build. */
} LoadContext;

/* Makes REPORT a failure if it says that a library of the project's own, or a symbol or version
 * from one, is missing. */
void load_failure_blame(const LoadContext *context, RunReport *report);

/* Makes REPORT a failure to load, for the cause in MESSAGE, which this takes. */
void load_failure_set(RunReport *report, char *message);
