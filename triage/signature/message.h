/* Compares failures' messages, which carry values that change from run to run. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* MESSAGE's words, one space apart, with # for each number, address, path and quotation. */
char *wording_of_message(const char *message);

/* An assert's expression without spaces or outer brackets, and with one spelling of null. */
char *wording_of_expression(const char *expression);

/* Whether such an expression says nothing of what was checked, like "false". */
bool wording_is_empty_check(const char *expression);

typedef enum {
    WORDING_DIFFERENT,
    WORDING_CLOSE,  /* They differ in their last word, or one goes on. */
    WORDING_VALUES, /* They differ only in words that look like values. */
    WORDING_EQUAL,
} WordingMatch;

/* Of two results of wording_of_message(). */
WordingMatch wording_compare(const char *a, const char *b);
