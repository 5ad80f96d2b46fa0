/* Finds a stack whose form is not known. A line is a frame if at most a function's name is left
 * once its number, addresses, library and place are cut out, in whatever order they stand. */
#pragma once

#include "triage/log/general/excerpt.h"

typedef struct {
    Thread *thread;  /* Innermost frame first. NULL if there is no stack. */
    int first, last; /* Its lines. */
    bool has_addresses;
} FoundStack;

/* PREFIX is what stood before the headline, which the other lines may repeat. */
typedef struct {
    const Excerpt *excerpt;
    int headline;
    const char *prefix;
    bool has_no_headline; /* `headline` is then only where the search starts. */
} StackSearch;

/* Whether the line is a frame in the form of a known runtime or debugger. With AFTER_TEXT,
 * other text may come before it. */
bool general_stack_is_known_frame(const Excerpt *excerpt, int index, bool after_text);

/* Whether the line is a frame, even with no other frame or heading near it. */
bool general_stack_is_frame(const StackSearch *search, int index);

/* The stack that starts within REACH lines after the headline. */
FoundStack general_stack_after(const StackSearch *search, int reach);

/* The same, or else one that ends just before the headline. */
FoundStack general_stack_near(const StackSearch *search, int reach);

/* The stack that ends at the line END, or within REACH lines before it, and has no headline. */
FoundStack general_stack_last(const Excerpt *excerpt, int end, int reach);

/* Makes THREAD, which may be NULL, FINDING's stack. If it names no function, FINDING gets only its
 * first place. */
void general_stack_give(Thread *thread, Finding *finding);
