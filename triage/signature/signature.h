/* What identifies a bug, whatever the test, architecture, build or run. It is made from the
 * evidence alone. */
#pragma once

#include "triage/evidence.h"

enum {
    SIGNATURE_VERSION = 2
};

/* The kinds that comparisons treat specially. Any other kind is an exception's type or the name of
 * a sanitizer's finding. */
#define SIGNATURE_KIND_ASSERT "assert"
/* Stands for SIGBUS too, since a wild pointer gives either, depending on the machine. */
#define SIGNATURE_KIND_FAULT "SIGSEGV"
/* Stands for SIGTRAP too, since __builtin_trap() gives either. */
#define SIGNATURE_KIND_TRAP "SIGILL"
#define SIGNATURE_KIND_ABORT "SIGABRT"
#define SIGNATURE_KIND_CRASH "crash" /* By a signal that is not known. */
#define SIGNATURE_KIND_HEAP "heap corruption"
#define SIGNATURE_KIND_OVERFLOW "stack overflow"
#define SIGNATURE_KIND_HANG "hang"
#define SIGNATURE_KIND_FAILURE                                                                     \
    "failure" /* No crash and no report: a wrong exit, or a failed case. */

/* Stands in `frames` for a function with no name. */
#define SIGNATURE_UNNAMED "?"

enum {
    SIGNATURE_LINES = 4
};

/* Identifies a crash in code that has no symbols. */
typedef struct {
    char *module;
    uint64_t offset;
    uint64_t caller_offset; /* From the caller's nearest symbol. */
    /* The faulting address, if it is near 0: it then says which member of a null struct was used.
     */
    char *address;
} UnnamedCode;

/* The "culprit" is the function that a failure is attributed to. Any string but `kind`, `key` and
 * `title` may be NULL. Only triage/signature/ reads the members. */
typedef struct {
    char *kind;
    char *expression;
    char *message;
    char *file;   /* Of the failed check, without its folder. */
    char *column; /* Of the check, for runtimes that give one. Edits seldom change it. */
    /* The type that a template was made for, if its check failed and its caller is unknown. */
    char *instance;
    /* The check's line, if its words are so few that other checks in the file may have them too. */
    int check_line;

    GPtrArray *frames;   /* Function names: the culprit, then its callers. */
    int own_frames;      /* How many of them come before the code of the test that was running. */
    int frames_to_match; /* How many of them must agree for two failures to be one bug. */
    bool top_may_be_missing; /* Inlining or a tail call may have hidden the real culprit. */
    bool is_spin; /* A busy loop, so the top frames may be of anything that the loop calls. */
    /* The line numbers of the first frames. Edits change them, so they can confirm a match but
     * never rule one out. */
    int lines[SIGNATURE_LINES];
    char *logged_culprit; /* The culprit according to the log, if `frames` came from a core. */

    /* Sorted names, in place of `frames`, if several functions are equally at fault: the sides of a
     * race or deadlock, or the cycle of a stack overflow. */
    GPtrArray *peers;
    bool peers_vary; /* The list may differ between runs of one bug. */
    char *freed_in;  /* For a use after free, the function that freed the memory. */
    char *freed_in_caller;
    UnnamedCode unnamed_code;
    char *test;  /* The test or program, set only if nothing else is known; or the case. */
    char *suite; /* Set if `test` is a case that is a cluster of its own: see Evidence. */

    char *key;
    char *title;
} Signature;

/* An empty one, to fill in and seal. To make one of a failure, see from_evidence.h. */
Signature *signature_alloc(void);
void signature_free(Signature *signature);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Signature, signature_free)

/* Signatures with equal keys are one bug. Others may be too: see clusterer.h. */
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
