/* The table of test frameworks whose output we can read: triage/data/frameworks.toml. */
#pragma once

#include <stdint.h>

#include "base/pattern.h"

/* A framework's patterns. Each has the key of its name, and any may be missing. */
typedef enum {
    /* These match at the start of a line. A case's text is what follows a line that names it. */
    FRAMEWORK_FAILED, /* The case `name`, or else the current one, failed. It may have a `quote`,
                         and a group `died` if a signal or a panic ended its process. */
    FRAMEWORK_START, /* The case `name` starts. It is running until the next line of these kinds. */
    FRAMEWORK_HEADING, /* The text of the case `name` follows. */
    FRAMEWORK_LIST,    /* Each indented line that follows is the name of a failed case. */
    FRAMEWORK_END,     /* A case's text ends. It may give the `suite` of the cases before it. */
    FRAMEWORK_SUMMARY, /* The framework finished, and stands by the failures that it printed. */
    /* These match anywhere. */
    FRAMEWORK_QUOTE,   /* In a case's text: the `quote` that best says what went wrong. */
    FRAMEWORK_EMPTY,   /* No test ran, unless some framework's `tested` matches. */
    FRAMEWORK_TESTED,  /* Some test ran. */
    FRAMEWORK_EXCUSED, /* Some of the failed cases were allowed to fail; it does not say which. */
    FRAMEWORK_PATTERN_COUNT,
} FrameworkPattern;

typedef struct {
    GStrv triggers;        /* A log that has none of these is not searched for failed cases. */
    uint64_t empty_codes;  /* As bits, the exit codes that it has for "no test ran". */
    bool runs_programs;    /* Each of its cases is a program, which may use another framework. */
    bool text_comes_first; /* A case's text is before the line which says that it failed. */
    bool nests;            /* The case "a" fails whenever "a/b" does. */
    bool needs_summary;    /* Other programs print lines like its `failed`. */
    bool last_resort;
    char *sources[FRAMEWORK_PATTERN_COUNT];
    Pattern *patterns[FRAMEWORK_PATTERN_COUNT]; /* Each is compiled when it is first needed. */
} Framework;

/* Framework. The list lasts as long as the process, and any thread may use it. */
const GPtrArray *frameworks_get(void);

typedef struct {
    const Pattern *pattern;
    PatternMatch match;
} FrameworkMatch;

/* FOUND may be NULL. */
bool framework_find(Framework *framework, FrameworkPattern which, const char *text, size_t size,
                    FrameworkMatch *found);

/* The text of a named group, with each run of blanks as one space; NULL if it took no part. */
char *framework_group(const FrameworkMatch *found, const char *name);
