#pragma once

#include "controller/store/runs.h"

/* The last lines of LOG, whose content is among BLOBS, fit to print. NULL if it has none, or cannot
 * be read: a report is of use without it. */
char *log_tail_read(const char *blobs, const StoredArtifact *log);
