/* Every crash and sanitizer report of a run, in whichever of its processes. */
#pragma once

#include "workers/processes/process_list.h"

typedef struct {
    char *description; /* "queue-test -n 5 was killed by SIGABRT", or a report's first line. */
    char *kind;        /* The same, less all that changes from run to run. */
    int signal;        /* 0 for a report. */
    const char *core;  /* One of the execution's written files, or NULL. */
    GBytes *report;    /* The text from the start of a sanitizer's report; otherwise NULL. */
    const char *report_file; /* The written file that has the report; NULL for the output. */
    /* Its core has no process id in its name, and so may have replaced those of other children. */
    bool stands_for_all;
    bool in_child; /* Of a program, which may have meant it: see death_tests.h. */
    bool expected; /* By `expected_crashes`, or as a death test. */
} Crash;

/* The Crashes of a run. They are in the order of blame: those of top-level
 * programs, of wrappers, and then of children, each from the earliest. With SEARCH_FILES, reports
 * are also looked for in the files that it wrote. */
GPtrArray *crash_list_read(const Execution *execution, const ProcessList *processes, GBytes *output,
                           bool search_files);

/* The first crash that is not expected; NULL if there is none. */
const Crash *crash_list_first_unexpected(const GPtrArray *crashes);
