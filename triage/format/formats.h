/* The table of log formats, as the scanner sees it. docs/triage.md gives the meaning of each key.
 */
#pragma once

#include "base/json.h"
#include "triage/format/rule.h"
#include "triage/format/triggers.h"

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
    uint64_t bit;           /* Set in LogLine.trigger_bits by its triggers. 0 if it has none. */
    GPtrArray *start;       /* LogRule */
    GPtrArray *before;      /* LogRule: for the lines just before the first. */
    GPtrArray *lines;       /* LogRule */
    GPtrArray *frames;      /* LogRule */
    int most_unknown_lines; /* In a row, before a report ends: the key `patience`. */
    bool text_follows;
    bool outermost_first;
    bool from_handler;
    bool needs_stack;
    bool is_vague;
} LogFormat;

/* What a line from a test harness says. Each kind of pass excuses more than the one before: see
 * parser.c. */
typedef enum {
    HARNESS_CASE_PASSED,
    HARNESS_SUITE_PASSED,
    HARNESS_STEP_PASSED,
    HARNESS_RUN_PASSED,
    HARNESS_STEP_FAILED,
    HARNESS_FAILED,
    /* A line that says this may also give a result, or start a report. */
    HARNESS_EXPECTED, /* The next failure is deliberate, as after "should panic". */
} HarnessResult;

/* A [[verdict]] table of the built-in formats. */
typedef struct {
    HarnessResult result;
    uint64_t bit;
    GPtrArray *rules;
} HarnessPattern;

/* Which triggers the scanner searches for. Each level includes those before it, and is slower. */
typedef enum {
    SCAN_FAILURES,
    SCAN_PASSES, /* Of suites, steps and whole runs. */
    SCAN_CASES,  /* The passes of single cases. */
    SCAN_LEVEL_COUNT,
} ScanLevel;

/* The general reader's lists of patterns. 90-general.toml explains each. */
typedef enum {
    /* The headlines, from the surest to the least sure. */
    SHAPE_FATAL,
    SHAPE_SIGNAL,
    SHAPE_ALARM,
    SHAPE_EXCEPTION,
    SHAPE_CASE,
    SHAPE_ERROR,
    SHAPE_COMPLAINT,
    SHAPE_HEADLINE_COUNT,
    SHAPE_KEYWORDS = SHAPE_HEADLINE_COUNT,
    SHAPE_BENIGN,
    SHAPE_ROUTINE_LEVEL,
    SHAPE_PREFIX,
    SHAPE_PLACE,
    SHAPE_FUNCTION,
    SHAPE_FACT,
    SHAPE_BOILERPLATE,
    SHAPE_HEADING,
    SHAPE_FAILING_THREAD,
    SHAPE_KNOWN_FRAME,
    SHAPE_FRAME_PART,
    SHAPE_FRAME_FILLER,
    SHAPE_FRAME_NAME,
    SHAPE_SUCCESS,
    SHAPE_DUMP,
    SHAPE_RECORD,
    SHAPE_TEST_START,
    SHAPE_COUNT,
} LogShape;

/* Immutable, and safe to share between threads. Only triage/ reads its members. */
typedef struct LogFormats LogFormats;
struct LogFormats {
    GPtrArray *formats;          /* LogFormat */
    GPtrArray *harness_patterns; /* HarnessPattern */
    Triggers *triggers[SCAN_LEVEL_COUNT];
    unsigned bits_used;
    uint64_t format_bits; /* Those of all the formats. */
    /* Those of the harness patterns, and of the formats that are more than a stack. */
    uint64_t decisive_bits;
    bool every_line;                /* Some format has no trigger. */
    GPtrArray *rules;               /* Owns every LogRule. */
    GPtrArray *shapes[SHAPE_COUNT]; /* LogRule */
    /* These are kept only because they own the strings above. */
    json_t *built_in;
    json_t *extra;
    GStringChunk *expanded;
};

/* The built-in formats after the user's: EXTRA is farm.toml's [[format]] tables, or NULL. */
LogFormats *log_formats_new(const json_t *extra, GError **error);
/* Knows no runtime's format, and so leaves every failure to the general reader. For measuring it.
 */
LogFormats *log_formats_new_without_runtimes(GError **error);
void log_formats_free(LogFormats *formats);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(LogFormats, log_formats_free)

bool log_formats_has(const LogFormats *formats, const char *name);

/* Compiles every pattern now. Otherwise each is compiled when a log first needs it. */
bool log_formats_compile(const LogFormats *formats, GError **error);
