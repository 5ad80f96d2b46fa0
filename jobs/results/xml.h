/* Results in XML: JUnit, xUnit v2, NUnit and TRX. */
#pragma once

#include "jobs/results/cases.h"

/* Whether results start with an element of this name. */
bool results_is_xml_root(const char *element);

/* Adds to RESULTS the cases in TEXT, which is valid UTF-8 with no control characters. NAME is for
 * errors. */
bool results_read_xml(Results *results, const char *name, const GString *text, GError **error);
