/* A part of a log, as plain lines, and the general reader's patterns for them. */
#pragma once

#include "triage/format/captures.h"
#include "triage/format/formats.h"

typedef struct {
    char *text;
    const char *body; /* The rest of `text`, after any logger's prefix. */
    int64_t number;   /* In the log. */
} ExcerptLine;

typedef struct {
    const LogFormats *formats;
    ExcerptLine *lines; /* Blank lines and rulers are left out. */
    int count;
} Excerpt;

Excerpt *excerpt_new(const LogFormats *formats, GBytes *text, int64_t first_line);
void excerpt_free(Excerpt *excerpt);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Excerpt, excerpt_free)

/* The index of the last line whose number is at most NUMBER; -1 if there is none. */
int excerpt_index(const Excerpt *excerpt, int64_t number);

/* The index of FINDING's first line; -1 if that is not in EXCERPT. */
int excerpt_index_of(const Excerpt *excerpt, const Finding *finding);

/* Whether the line is a test harness's, and what it says. */
bool excerpt_harness_says(const Excerpt *excerpt, int index, HarnessResult *result);

/* FOUND may be NULL. */
bool excerpt_match(const Excerpt *excerpt, LogShape shape, const char *text, LogMatch *found);

/* Cuts what FOUND matched out of TEXT, and gives the offset at which it stood. */
size_t excerpt_cut(GString *text, const LogMatch *found);
