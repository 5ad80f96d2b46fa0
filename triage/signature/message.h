/* Compares failures' messages, which carry values that change from run to run. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* MESSAGE's words, one space apart, with # for each number, address, path and quotation. */
char *message_normalize(const char *message);

/* An assert's expression without spaces or outer brackets, and with one spelling of null. */
char *message_normalize_expression(const char *expression);

/* Whether such an expression says nothing of what was checked, like "false". */
bool message_is_empty_check(const char *expression);

typedef enum {
    MESSAGE_DIFFERENT,
    MESSAGE_CLOSE,  /* They differ in their last word, or one is the start of the other. */
    MESSAGE_VALUES, /* They differ only in words that look like values. */
    MESSAGE_EQUAL,
} MessageMatch;

/* Of two results of message_normalize(). */
MessageMatch message_compare(const char *a, const char *b);
