/* Compares failures' messages, which carry values that change from run to run. */
#pragma once

#include <glib.h>
#include <stdbool.h>

enum {
    MESSAGE_STEM = 24 /* Messages that start with so many bytes in common may be versions of one. */
};

/* MESSAGE with ... for each address and GUID. */
char *message_without_addresses(const char *message);

/* MESSAGE's words, one space apart, with # for each number, address, path and quotation. */
char *message_normalize(const char *message);

/* An assert's expression without spaces or outer brackets, and with one spelling of null. */
char *message_normalize_expression(const char *expression);

/* Whether such an expression says nothing of what was checked, like "false". */
bool message_is_empty_check(const char *expression);

/* Whether LONGER is the expression SHORTER with an explanation added, or made longer. */
bool message_expression_extends(const char *shorter, const char *longer);

typedef enum {
    MESSAGE_DIFFERENT,
    MESSAGE_CLOSE,    /* They differ in their last word, or one is the start of the other. */
    MESSAGE_EXTENDED, /* One is all of the other, which is not short, and then more. */
    MESSAGE_VALUES,   /* They differ only in words that look like values. */
    MESSAGE_EQUAL,
} MessageMatch;

/* Of two results of message_normalize(). */
MessageMatch message_compare(const char *a, const char *b);
