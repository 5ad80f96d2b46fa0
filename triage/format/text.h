/* Undoes what terminals, CI systems and harnesses do to a program's lines. */
#pragma once

#include <glib.h>

/* Where a stream stands in an escape sequence, between two pieces. Starts as 0. */
typedef enum {
    ESCAPE_NONE,
    ESCAPE_BEGUN,
    ESCAPE_CONTROL,
    ESCAPE_STRING,
} EscapeState;

/* Copies FROM to TO without colour codes and NULs, which also makes UTF-16 readable. Returns the
 * new size. */
size_t log_text_clean(char *to, const char *from, size_t size, EscapeState *state);

/* Turns the no-break spaces of a log that was copied from a web page into plain ones. Returns the
 * new size. */
size_t log_text_plain_spaces(char *text, size_t size);

/* The length of the byte order mark at LINE, or 0. Logs that were joined have one each. */
size_t log_text_bom_size(const char *line);

/* The program's own lines, if LINE is a JSON record around them, or has them joined by the two
 * characters \n. Otherwise NULL. */
char *log_text_unwrap(const char *line);

/* The SIZE bytes at LOG as their program printed them: cleaned, unwrapped, without timestamps or
 * trailing blanks, and with an LF after every line. */
GString *log_text_plain(const char *log, size_t size);

/* Removes, in place, what TeamCity and MSBuild add to some of a program's lines but not to others.
 * Returns the new size. */
size_t log_text_strip_labels(char *line, size_t size);

/* LINE without its prefix, such as a CI system's timestamp. SAMPLE is the prefix of the report's
 * first line; times and counters may differ from it. */
const char *log_text_skip_prefix(const char *line, const char *sample);

/* A hash of the line as far as its second word, ignoring numbers. */
guint log_text_shape(const char *line);

/* A hash of the line's first two tokens (words, spaces or signs), ignoring numbers. */
guint log_text_opening(const char *line);
