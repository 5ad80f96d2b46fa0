#pragma once

#include <glib.h>

/* The last line near the end of LOG that reads like an error; "" if there is none. A line that only
 * counts failures, or that passes on another program's status, does not count. */
char *error_line_find(const char *log, size_t size);
