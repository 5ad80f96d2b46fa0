/* A signature's inside, for the files of triage/ that make and compare them. */
#pragma once

#include "triage/signature/signature.h"

/* Kinds that the comparison knows. Any other is an exception's type or a sanitizer's finding. */
#define KIND_ASSERT "assert"
#define KIND_FAULT                                                                                 \
    "SIGSEGV"              /* SIGBUS too: which one a wild pointer gives depends on the machine. */
#define KIND_TRAP "SIGILL" /* SIGTRAP too: __builtin_trap() gives either. */
#define KIND_ABORT "SIGABRT"
#define KIND_CRASH "crash" /* By a signal that is not known. */
#define KIND_HEAP "heap corruption"
#define KIND_OVERFLOW "stack overflow"
#define KIND_HANG "hang"

/* Stands in `frames` for a function with no name. */
#define UNNAMED "?"

enum {
    LINES_KEPT = 4
};

/* Code that has no name: where it is in its module, and how it was reached. */
typedef struct {
    char *module;
    uint64_t offset;
    uint64_t caller_offset; /* From the caller's nearest symbol. */
    char *address;          /* The bad address, where it is near null and so says which field. */
} Place;

/* Any string but `kind`, `key` and `title` may be NULL. */
struct Signature {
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
    int lines[LINES_KEPT];
    char *alias; /* The culprit by the log, where `frames` are the core's. */

    bool peers_vary;  /* Some may be bystanders, or inlined. */
    GPtrArray *peers; /* Sorted names, where several are equally to blame. */
    char *origin;     /* Who freed the memory. */
    char *origin_caller;
    Place place;
    char *scope; /* The test or program, when nothing else is known. */

    char *key;
    char *title;
};

Signature *signature_alloc(void);

/* Sets the key from the other parts. */
void signature_seal(Signature *signature);

/* The first frame, if it has a name. */
const char *signature_culprit(const Signature *signature);

/* The first frame that has a name, as an index; the count of frames if none has. */
guint signature_first_named(const Signature *signature);
