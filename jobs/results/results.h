/* Reads a test's own account of its cases: JUnit, xUnit, NUnit or TRX XML, or TAP. */
#pragma once

#include "jobs/results/cases.h"

/* Whether a file that starts with HEAD holds results, and is not a log or some other XML. */
bool results_recognise(const char *head, size_t size);

/* Fills in RESULTS, which are new. Tells the format from the content; TAP may be mixed with other
 * output. NAME is for errors, which give the line. A file that is cut off gives the cases that it
 * has, and so does one that gives an error. An empty one is complete, and has none. */
bool results_read(Results *results, const char *name, const char *data, size_t size,
                  GError **error);
