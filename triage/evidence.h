/* What a failure left behind, as it was found. It is stored, so that signatures can be rebuilt. */
#pragma once

#include <stdbool.h>

#include "base/struct_type.h"

/* Any string may be NULL, and any number 0, where it is not known. */
typedef struct {
    char *function; /* Demangled. */
    char *file;
    int line;
    char *module;           /* The library or program, as the failing process named it. */
    uint64_t offset;        /* In the module. */
    uint64_t symbol_offset; /* From `function`, where that is only the nearest symbol. */
    bool inlined;           /* Into the next frame. */
    bool tail_call; /* Ended by jumping to the frame before, so the stack itself lacks it. */
    bool signal;    /* The kernel's frame between a handler and what it interrupted. */
    bool generated; /* In code made at run time. */
} Frame;
DECLARE_STRUCT_TYPE(Frame, frame)

Frame *frame_new(void);

typedef struct {
    int64_t id;
    char *name;
    bool signalled;    /* Took the signal that ended the process. */
    bool running;      /* In a hang: was using the processor. */
    GPtrArray *frames; /* Frame, innermost first. */
} Thread;
DECLARE_STRUCT_TYPE(Thread, thread)

/* How the name of a logged stack starts, if it is one side of a race, or is where memory was freed.
 */
#define STACK_PEER "racing: "
#define STACK_ORIGIN "earlier: "

Thread *thread_new(void);

/* The `format` of what the general reader found. */
#define FINDING_GENERAL "general"

/* One failure, as a log reported it. */
typedef struct {
    char *format;  /* The name of the log format that recognised it. */
    bool asserted; /* A failed check, not a crash. */
    char *message; /* The assert's expression, the exception, the signal. */
    char *function;
    char *file;
    int line;
    int64_t log_line;   /* Where it starts, from 1. */
    GPtrArray *stacks;  /* Thread: the failing one first. */
    GHashTable *fields; /* Other facts that the format names, string to string. */
} Finding;
DECLARE_STRUCT_TYPE(Finding, finding)

Finding *finding_new(void);
/* NULL if FINDING is NULL or lacks it. */
const char *finding_field(const Finding *finding, const char *name);
/* Whether it tells only of a death by signal, or only shows a stack. */
bool finding_is_signal(const Finding *finding);
/* Whether the general reader found it, as no format fitted. */
bool finding_is_general(const Finding *finding);
/* Whether its message says more than its kind. */
bool finding_has_words(const Finding *finding);
/* Whether it is the kind of check that tests make, whose words are the same for many of them. */
bool finding_is_test_check(const Finding *finding);
/* Whether it only says that some wait took too long. */
bool finding_is_timeout(const Finding *finding);

/* What a harness concluded, by the end of its log. */
typedef enum {
    ENDING_OPEN,  /* Nothing: the log is silent, or cut off. */
    ENDING_MIXED, /* It ends in a pass, but an earlier case or step failed. */
    ENDING_PASSED,
    ENDING_FAILED,
} LogEnding;

/* The `reason` of a failed case that gave none. */
#define EVIDENCE_CASE_FAILED "the case failed"

/* The `reason` of a hang in which the test stopped itself with a signal. */
#define EVIDENCE_STOPPED "stopped itself"

/* What is known of how a run ended, before its log is read. */
typedef enum {
    RUN_NOT_KNOWN,
    RUN_SUSPECTED, /* Not known either, but its log was brought to `farm triage`. */
    RUN_KNOWN_FAILED,
    RUN_KNOWN_PASSED,
} RunKnown;

typedef struct {
    GPtrArray *findings; /* Finding, from the log and crash files: the cause, then follow-ons. */
    GPtrArray *threads;  /* Thread, from the core. */
    int signal;
    bool hang;
    bool core_cut_off;
    /* For a failure that left nothing better: what the judge saw, and in which test or case. */
    char *reason;
    char *test;
    /* Set for a failed case that is a cluster of its own: the test that it is part of, or "" if
     * that is not known. */
    char *suite;
    /* The line of the log that best says what went wrong; "" if none does, NULL if none was sought.
     */
    char *error_line;
    /* These are not stored. */
    LogEnding ending;
    RunKnown known;
    char *source; /* The file that it was read from, which stands in for an unknown test. */
} Evidence;
DECLARE_STRUCT_TYPE(Evidence, evidence)

Evidence *evidence_new(void);

/* Its exceptions, messages, functions and files, one to a line, for people's searches. */
char *evidence_to_text(const Evidence *evidence);

json_t *evidence_to_json(const Evidence *evidence);
/* Damaged JSON gives evidence of nothing, so that one bad record does not hide the others. */
Evidence *evidence_from_json(const json_t *json);
