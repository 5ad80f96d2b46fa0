/* Reads the end of a failed build's log. */
#pragma once

#include "base/process.h"

/* The line that best says what went wrong: the first error, or else the last line. */
char *diagnosis_error_line(const ProcessResult *result);

/* Whether the host is at fault, and not the commit. */
bool diagnosis_blames_host(const ProcessResult *result);

/* Whether LOG says that a header or library is missing which a package may provide. */
bool diagnosis_lacks_dependency(const char *log);
