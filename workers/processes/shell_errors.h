/* Finds errors that a shell saw, and went on from. */
#pragma once

#include "triage/evidence.h"
#include "workers/processes/process_list.h"

typedef struct {
    char *line;    /* In which a wrapper says that it could not start a program. */
    bool of_image; /* The image should have had the program. */
    bool certain;  /* It is about a program, and cannot be about a file that one was to open. */
} StartError;

/* The StartErrors in OUTPUT, apart from those of probes. If a script that PASSED ran no other
 * program, its probes count too, since it has tested nothing. */
GPtrArray *shell_errors_find_starts(const Job *job, const ProcessList *processes, GBytes *output,
                                    bool passed);

/* Whether a program could not be started and no other ran, even if the message went unseen. */
bool shell_errors_started_nothing(const ProcessList *processes);

/* A top-level program that exited as a runtime does after an uncaught exception, or NULL. */
const RunProcess *shell_errors_find_exit(const ProcessList *processes);

/* The finding that makes such an exit a crash: an assert, a panic, an exception. NULL if none. */
const Finding *shell_errors_find_cause(const ProcessList *processes, const Evidence *evidence);
