/* A stack, reduced to the project's own functions from the culprit outwards. */
#pragma once

#include "triage/evidence.h"

typedef struct {
    char *name; /* Plain. NULL if it is not known. */
    const Frame *frame;
    bool is_test;
} TrailStep;

typedef struct {
    GPtrArray *steps;   /* TrailStep. */
    GPtrArray *skipped; /* The names of the frames above the first step, innermost first. */
    bool aborted;       /* It went through abort() or the like. */
    bool handled;       /* A signal's handler was running. */
    bool in_library;    /* The first step had called the system's code. */
} Trail;

/* THREAD must outlive it. */
Trail *trail_new(const Thread *thread);
/* The same, knowing what the log says. CAUSE may be NULL. */
Trail *trail_after(const Thread *thread, const Finding *cause);
void trail_free(Trail *trail);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Trail, trail_free)

/* The first step that has a name, or NULL. */
const TrailStep *trail_culprit(const Trail *trail);

/* Whether a skipped frame's name is in LIST (see name_listed()). */
bool trail_skipped(const Trail *trail, const char *list);

/* The functions that it recurses through, if it has run out of stack or IS_KNOWN says
 * so. Otherwise NULL. */
GPtrArray *trail_recursion(const Trail *trail, bool is_known);
