/* The Test Anything Protocol, versions 12 to 14. A subtest is a case named "parent/child". */
#pragma once

#include "jobs/results/cases.h"

/* Adds to RESULTS the cases in TEXT, which is valid UTF-8 with no control characters. NAME is for
 * errors. */
bool results_read_tap(Results *results, const char *name, const GString *text, GError **error);
