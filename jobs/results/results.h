/* Reads a test's own account of its cases: xUnit or JUnit XML, or TAP. */
#pragma once

#include "jobs/results/cases.h"

/* DATA as the readers see it: valid UTF-8, with no colour codes or control characters. */
GString *results_text(const char *data, size_t size);

/* Tells the format from the content; TAP may be mixed with other output. NAME is for errors, which
 * give the line. A file that is cut off, or empty, gives the cases that it has. */
Results *results_parse(const char *name, const char *data, size_t size, GError **error);
