/* The places in a replay that have names: its start, each step of its recipe, and its failure. */
#pragma once

#include "controller/investigate/debug/failed_run.h"

/* Bookmark, in the order of the run. WRITES, which may be NULL, are its cluster's LastWrites. */
GPtrArray *bookmarks_new(const Timeline *timeline, const FailedExactRun *run,
                         const GPtrArray *writes, Cancel *cancel);

/* "SIGSEGV kills the process" */
char *bookmarks_describe_end(const TimelineSpan *span);
