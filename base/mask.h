/* Hides secrets in text, before it is stored, sent or shown. Each byte of a secret becomes '*', so
 * offsets and line numbers stay as they were. Any thread may call these.
 *
 * The secrets are the credentials in any URL, and the values that have been added here. There is
 * one set for the process, as there is one environment: what a build was given, a test may print.
 *
 * A value is found as it is, line by line, and in base64, hex, and the escapes of URLs, JSON and
 * XML. So is a piece of it that something has cut off or wrapped. */
#pragma once

#include "base/files.h"

/* A value that is known to be a secret, such as a token. One of under 4 bytes is left alone. */
void mask_add_secret(const char *value);

/* The value of this process's variable NAME, if it is set. Hiding a setting such as CI=1 would ruin
 * logs, so unless the name says that it is a secret, a value is left alone if it has under 6 bytes
 * or is a number. So is the path of a file that exists. */
void mask_add_variable(const char *name);

/* True if it hid anything. */
bool mask_bytes(char *data, size_t size);

/* TEXT may be NULL. */
void mask_text(char *text);

/* If the file holds a secret, replaces FD with that of a masked copy in memory. */
bool mask_file(Fd *fd, GError **error);
