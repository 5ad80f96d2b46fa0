/* What identifies a bug, whatever the test, architecture, build or run. A pure function of the
 * evidence. */
#pragma once

#include "triage/evidence.h"

enum {
    SIGNATURE_VERSION = 1
};

/* Kinds that the comparison knows. Any other is an exception's type or a sanitizer's finding. */
#define SIGNATURE_KIND_ASSERT "assert"
#define SIGNATURE_KIND_FAULT                                                                       \
    "SIGSEGV" /* SIGBUS too: which one a wild pointer gives depends on the machine. */
#define SIGNATURE_KIND_TRAP "SIGILL" /* SIGTRAP too: __builtin_trap() gives either. */
#define SIGNATURE_KIND_ABORT "SIGABRT"
#define SIGNATURE_KIND_CRASH "crash" /* By a signal that is not known. */
#define SIGNATURE_KIND_HEAP "heap corruption"
#define SIGNATURE_KIND_OVERFLOW "stack overflow"
#define SIGNATURE_KIND_HANG "hang"

/* Stands in `frames` for a function with no name. */
#define SIGNATURE_UNNAMED "?"

enum {
    SIGNATURE_LINES = 4
};

/* Code that has no name: where it is in its module, and how it was reached. */
typedef struct {
    char *module;
    uint64_t offset;
    uint64_t caller_offset; /* From the caller's nearest symbol. */
    char *address;          /* The bad address, where it is near null and so says which field. */
} UnnamedCode;

/* Any string but `kind`, `key` and `title` may be NULL. */
typedef struct {
    char *kind;
    char *expression;
    char *message;
    char *file;   /* Of the check, without its folder. */
    char *column; /* Unlike a line, it stays put. Only some runtimes give one that does. */

    GPtrArray *frames; /* Names, the culprit first. */
    int own;           /* How many of them come before the code of whichever test was running. */
    int decisive;      /* How many of them must agree. */
    bool lost_top;     /* Inlining or a tail call may have hidden the true culprit. */
    bool wandering;    /* A spin, sampled in its loop or in anything that the loop calls. */
    /* Of the first frames. They move, so they only ever confirm a match that names leave open. */
    int lines[SIGNATURE_LINES];
    char *alias; /* The culprit by the log, where `frames` are the core's. */

    bool peers_vary;  /* Some may be bystanders, or inlined. */
    GPtrArray *peers; /* Sorted names, where several are equally to blame. */
    char *origin;     /* Who freed the memory. */
    char *origin_caller;
    UnnamedCode place;
    char *scope; /* The test or program, when nothing else is known. */

    char *key;
    char *title;
} Signature;

/* An empty one, to fill in and seal. To make one of a failure, see from_evidence.h. */
Signature *signature_alloc(void);
void signature_free(Signature *signature);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Signature, signature_free)

/* Equal keys are one bug. Unequal ones may be too: see clusterer.h. */
const char *signature_key(const Signature *signature);

/* One line, with the culprit function and any assert expression. */
const char *signature_title(const Signature *signature);

/* Whether it knows so little that different bugs are likely to share it. */
bool signature_is_vague(const Signature *signature);

/* Sets the key from the other parts. */
void signature_seal(Signature *signature);

/* The first frame, if it has a name. */
const char *signature_culprit(const Signature *signature);

/* The first frame that has a name, as an index; the count of frames if none has. */
guint signature_first_named(const Signature *signature);

json_t *signature_to_json(const Signature *signature);
Signature *signature_from_json(const json_t *json);
