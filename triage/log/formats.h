/* The table of log formats, as the scanner sees it. docs/triage.md gives the meaning of each key.
 */
#pragma once

#include "base/json.h"
#include "triage/log/rule.h"
#include "triage/log/triggers.h"

typedef enum {
    LOG_ROLE_FAILURE,
    LOG_ROLE_DEATH, /* Says how the process ended, so it belongs to the report before it, if any. */
    LOG_ROLE_STACK, /* A stack with no heading: the same, but alone it is only a hint. */
    LOG_ROLE_HINT,  /* Passing runs print it too. */
} LogRole;

typedef struct {
    const char *name;
    const char *kind;
    LogRole role;
    uint64_t bit;      /* Among a line's owners if it holds a trigger. 0 to try every line. */
    GPtrArray *start;  /* Rule. */
    GPtrArray *lines;  /* Rule. */
    GPtrArray *frames; /* Rule. */
    int most_unknown_lines;
    bool text_follows;
    bool outermost_first;
    bool from_handler;
    bool needs_stack;
} LogFormat;

/* The passes are in order of how much they excuse. */
typedef enum {
    HARNESS_CASE_PASSED,
    HARNESS_SUITE_PASSED,
    HARNESS_STEP_PASSED,
    HARNESS_RUN_PASSED,
    HARNESS_STEP_FAILED,
    HARNESS_FAILED,
    /* These are remarks: a line that has one may say more. */
    HARNESS_EXPECTED,
    HARNESS_NO_TESTS,
} HarnessResult;

typedef struct {
    HarnessResult result;
    uint64_t bit;
    GPtrArray *rules;
} HarnessPattern;

/* What the scanner looks out for. Each includes those before it. */
typedef enum {
    SCAN_FAILURES,
    SCAN_PASSES,
    SCAN_CASES,
    SCAN_LEVEL_COUNT,
} ScanLevel;

/* Immutable, and safe to share between threads. Only triage/log/ reads its members. */
typedef struct {
    GPtrArray *formats;          /* Format. */
    GPtrArray *harness_patterns; /* Verdict. */
    Triggers *triggers[SCAN_LEVEL_COUNT];
    unsigned bits_used;
    uint64_t format_bits; /* Those of all the formats. */
    uint64_t
        decisive_bits; /* Those of the verdicts, and of the formats that are not bare stacks. */
    bool every_line;   /* Some format has no trigger. */
    GPtrArray *rules;
    json_t *built_in;
    json_t *extra;
} LogFormats;

/* The built-in formats after the user's: EXTRA is farm.toml's [[format]] tables, or NULL. */
LogFormats *log_formats_new(const json_t *extra, GError **error);
void log_formats_free(LogFormats *formats);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(LogFormats, log_formats_free)

/* Compiles every pattern now. Otherwise each is compiled when a log first needs it. */
bool log_formats_compile(const LogFormats *formats, GError **error);
