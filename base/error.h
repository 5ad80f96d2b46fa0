/* The one error domain. Its codes are what callers act on; its messages are for the user. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#define FARM_ERROR error_quark()
GQuark error_quark(void);

typedef enum {
    ERROR_USAGE,     /* The user's command or file is wrong. */
    ERROR_FAILED,    /* The job could not be done. */
    ERROR_NOT_FOUND, /* A file or record does not exist. */
    ERROR_NO_SPACE,  /* The disk is full; trying later may work. */
    ERROR_DAMAGED,   /* Stored data is not what was written. */
    ERROR_CANCELLED,
} ErrorCode;

void error_format(GError **error, ErrorCode code, const char *format, ...) G_GNUC_PRINTF(3, 4);
void error_format_errno(GError **error, const char *format, ...) G_GNUC_PRINTF(2, 3);

static inline bool error_false(void)
{
    return false;
}

/* Each sets ERROR and yields false, so that a function can return it. They are macros so that
 * analyzers see the false. */
#define error_set(error, code, ...) (error_format(error, code, __VA_ARGS__), error_false())
#define error_usage(error, ...) error_set(error, ERROR_USAGE, __VA_ARGS__)
#define error_fail(error, ...) error_set(error, ERROR_FAILED, __VA_ARGS__)
#define error_cancelled(error) error_set(error, ERROR_CANCELLED, "stopped")
/* Appends ": " and errno's text, and takes the code from errno. */
#define error_errno(error, ...) (error_format_errno(error, __VA_ARGS__), error_false())

bool error_is(const GError *error, ErrorCode code);
