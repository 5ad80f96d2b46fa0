/* Gathers the lines of one failure's report into a Finding. */
#pragma once

#include "triage/evidence.h"
#include "triage/format/formats.h"

typedef struct {
    const char *text; /* Ends in a NUL, with no newline. */
    int64_t number; /* For distances: counts a lone CR, and each piece of a long line, as a line. */
    int64_t number_in_file;
    uint64_t trigger_bits; /* Of the triggers that it holds. */
    const char *before;    /* Some of the text that led up to it. */
    size_t before_size;
} LogLine;

typedef struct LogReport LogReport;

/* FIRST is where FORMAT's `start` matched LINE. */
LogReport *log_report_new(const LogFormat *format, const LogLine *line, const LogMatch *first);
void log_report_free(LogReport *report);

/* Continues in another format, as when a debugger prints the stack of a failed assert. False if
 * FIRST tells of some other failure. */
bool log_report_continue(LogReport *report, const LogFormat *format, const char *line,
                         const LogMatch *first, int64_t number);

/* Whether line NUMBER may still be part of it. */
bool log_report_is_open(const LogReport *report, int64_t number);

/* False if LINE is nothing that the format knows. IS_PLAIN says that it cannot be a harness result
 * or the start of a failure. */
bool log_report_read(LogReport *report, const char *line, int64_t number, bool is_plain);

/* Adds a line that no pattern matched, which may be the failure's message. */
void log_report_add_unknown_line(LogReport *report, const char *line);

int64_t log_report_last_line(const LogReport *report);
const char *log_report_thread(const LogReport *report);
bool log_report_has_stack(const LogReport *report);

/* False until it has enough to count as a failure: a stack, for a format with `needs_stack`. */
bool log_report_is_complete(const LogReport *report);

/* Call it once. */
Finding *log_report_finish(LogReport *report);
