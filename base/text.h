#pragma once

#include <glib.h>

/* TEXT as valid UTF-8 with control characters written out (\x1b). Newlines and tabs are kept. */
char *text_visible(const char *text);

/* The same, safe to print: what a CI system would take for a command is written out too. */
char *text_printable(const char *text);

/* The same, on one line of at most WIDTH characters. */
char *text_one_line(const char *text, size_t width);

/* "; did you mean 'x'?" for the choice nearest to WORD, or "" if none is near. */
char *text_suggest(const char *word, const char *const *choices);

/* WORDS as a shell would need them typed, quoted only where that is needed. */
char *text_shell_join(const char *const *words);

/* The index of NAME, in any case, among COUNT names; -1 if it is not there or is NULL. */
int text_index(const char *name, const char *const *names, size_t count);

/* "s" unless COUNT is 1. */
const char *text_plural(gint64 count);

/* For qsort() and g_ptr_array_sort(), over strings. */
int text_compare(const void *a, const void *b);
