/* Finds a failure in the log that is kept of its run.
 *
 * A finding has a line number, but of the text that was scanned: the whole output, of which the log
 * may lack parts, or one case's message, or a crash file. So the number is believed only where it
 * must be right or the line bears it out. Otherwise the log is searched for the case and its
 * message. */
#pragma once

#include "controller/store/runs.h"

typedef struct {
    int64_t line;  /* From 1; 0 if the log does not show it. */
    size_t column; /* In bytes. It matters in a very long line. */
} LogPlace;

/* ARTIFACTS are the run's, and start with its log. */
LogPlace log_place_find(const char *blobs, const GPtrArray *artifacts,
                        const StoredFailure *failure);
