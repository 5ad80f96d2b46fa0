/* xUnit v2 (<assemblies>, or the lone <assembly> of CoreCLR's temporary log) and JUnit. */
#pragma once

#include "jobs/results/cases.h"

/* Adds to RESULTS the cases in TEXT, which is valid UTF-8 with no control characters. NAME is for
 * errors. */
bool results_read_xml(Results *results, const char *name, const GString *text, GError **error);
