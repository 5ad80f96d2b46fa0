/* A stack without the frames that say nothing about the bug: system libraries, signal handlers and
 * the code that reports a failure. What is left starts at the culprit. */
#pragma once

#include "triage/evidence.h"

typedef struct {
    char *name; /* See name_plain(). NULL if it is not known. */
    const Frame *frame;
    bool is_test;
} TrimmedFrame;

typedef struct {
    GPtrArray *frames;  /* TrimmedFrame. */
    GPtrArray *skipped; /* The names of the frames trimmed from the top, innermost first. */
    /* TrimmedFrame: those of them that are in a library, and do not just report the failure. */
    GPtrArray *library;
    bool aborted;       /* It went through abort() or the like. */
    bool handled;       /* A signal's handler was running. */
    bool in_library;    /* The first frame had called the system's code. */
    bool reported;      /* The program found the failure itself, and printed a message. */
    bool in_go_runtime; /* Go's runtime found a fault of its own, so its frames are kept. */
} TrimmedStack;

/* THREAD must outlive it. */
TrimmedStack *trimmed_stack_new(const Thread *thread);
/* The same, using the signal that the log reported in CAUSE, which may be NULL. */
TrimmedStack *trimmed_stack_for_finding(const Thread *thread, const Finding *cause);
void trimmed_stack_free(TrimmedStack *stack);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TrimmedStack, trimmed_stack_free)

/* The first frame that has a name, or NULL. */
const TrimmedFrame *trimmed_stack_culprit(const TrimmedStack *stack);

/* The same, unless the top frame has an offset in another module than that one. An interpreter's
 * loop, say, calls every extension, and so tells nothing of which one failed. */
const TrimmedFrame *trimmed_stack_blamed(const TrimmedStack *stack);

/* Whether a skipped frame's name is in LIST (see name_listed()). */
bool trimmed_stack_skipped(const TrimmedStack *stack, const char *list);

/* The names of the functions that it recurses through, if it looks like a stack overflow or
 * IS_KNOWN says that it is one. Otherwise NULL. */
GPtrArray *trimmed_stack_recursion(const TrimmedStack *stack, bool is_known);
