/* The places in a replay that have names: its start, each step of its recipe, and its failure. */
#pragma once

#include "controller/investigate/debug/failed_run.h"

/* Bookmark, in the order of the run. */
GPtrArray *bookmarks_new(const Timeline *timeline, const FailedExactRun *run, Cancel *cancel);

/* "SIGSEGV kills the process" */
char *bookmarks_describe_end(const TimelineSpan *span);
