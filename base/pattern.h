/* PCRE2 on bytes, compiled to machine code, with a limit on backtracking. Thread-safe. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct Pattern Pattern;

/* ^ and $ match at each line, whether it ends in LF or CRLF. A bad pattern is ERROR_USAGE. */
Pattern *pattern_new(const char *source, GError **error);
void pattern_free(Pattern *pattern);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Pattern, pattern_free)

/* Adds a Pattern to PATTERNS for each of SOURCES, which may be NULL. */
bool pattern_compile_all(GStrv sources, GPtrArray *patterns, GError **error);

enum {
    PATTERN_GROUPS = 16
};

/* Group 0 is the whole match. One that took no part has a NULL start. */
typedef struct {
    struct {
        const char *start;
        size_t size;
    } groups[PATTERN_GROUPS];
} PatternMatch;

/* MATCH may be NULL. Reaching the limit counts as no match. */
bool pattern_find(const Pattern *pattern, const char *text, size_t size, PatternMatch *match);

/* The number of a named group, or -1. */
int pattern_group(const Pattern *pattern, const char *name);

/* A copy of a group's text; NULL if GROUP is -1 or took no part. */
char *pattern_text(const PatternMatch *match, int group);

/* The same for the group called NAME. Of several with that name, it takes the one that took part.
 */
char *pattern_named_text(const Pattern *pattern, const PatternMatch *match, const char *name);
