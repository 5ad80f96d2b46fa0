/* A stack, reduced to the project's own functions from the culprit outwards. */
#pragma once

#include "triage/evidence.h"

typedef struct {
    char *name; /* Plain. NULL if it is not known. */
    const Frame *frame;
    bool is_test;
} TrimmedFrame;

typedef struct {
    GPtrArray *steps;   /* TrimmedFrame. */
    GPtrArray *skipped; /* The names of the frames above the first step, innermost first. */
    bool aborted;       /* It went through abort() or the like. */
    bool handled;       /* A signal's handler was running. */
    bool in_library;    /* The first step had called the system's code. */
} TrimmedStack;

/* THREAD must outlive it. */
TrimmedStack *trimmed_stack_new(const Thread *thread);
/* The same, knowing what the log says. CAUSE may be NULL. */
TrimmedStack *trimmed_stack_for_finding(const Thread *thread, const Finding *cause);
void trimmed_stack_free(TrimmedStack *stack);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TrimmedStack, trimmed_stack_free)

/* The first step that has a name, or NULL. */
const TrimmedFrame *trimmed_stack_culprit(const TrimmedStack *stack);

/* Whether a skipped frame's name is in LIST (see name_listed()). */
bool trimmed_stack_skipped(const TrimmedStack *stack, const char *list);

/* The functions that it recurses through, if it has run out of stack or IS_KNOWN says
 * so. Otherwise NULL. */
GPtrArray *trimmed_stack_recursion(const TrimmedStack *stack, bool is_known);
