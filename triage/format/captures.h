/* What a report's lines have told so far, and the Finding that this makes. */
#pragma once

#include "triage/evidence.h"
#include "triage/format/rule.h"

/* A report's message, and each name in it, is cut to this many bytes. */
enum {
    CAPTURE_LONGEST = 2048
};

typedef struct {
    char *text[CAPTURE_TEXT_COUNT];
} Captures;

void captures_clear(Captures *captures);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Captures, captures_clear)

/* A copy of a group's text; NULL if it has none. */
char *capture_text(const LogMatch *found, Capture group);

/* Adds FOUND's groups, except those that are known already. */
void captures_keep(Captures *captures, const LogMatch *found);

/* Gives FRAME the parts that FOUND has, and that it lacks. */
void captures_fill_frame(const LogMatch *found, Frame *frame);

/* A Finding with no stacks yet. It leaves CAPTURES empty. */
Finding *captures_to_finding(Captures *captures, const char *format);
