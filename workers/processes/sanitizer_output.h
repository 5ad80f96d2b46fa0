/* Finds what sanitizers have printed. It is quick enough for the output of every passing run. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct {
    size_t offset; /* Of its first line. */
    char *line;    /* That line, without the process id. */
    char *kind;    /* "AddressSanitizer: heap-use-after-free" */
    int fatal_pid; /* The process that it ended, if it is a report that always does; or 0. */
} SanitizerReport;

/* The SanitizerReports in BYTES. */
GPtrArray *sanitizer_output_reports(GBytes *bytes);

/* The line in which a sanitizer says that it cannot work in this process; NULL if there is none. */
char *sanitizer_output_refusal(GBytes *bytes);
