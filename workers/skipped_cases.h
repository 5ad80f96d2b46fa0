/* A runner that starts a case as a process of its own may call it a pass when the process only
 * printed that it skipped itself. */
#pragma once

#include "base/pattern.h"
#include "jobs/results/cases.h"

/* Makes a skip of each passed case whose part of OUTPUT matches one of the Patterns in SKIP. A
 * case's part runs from its match of CASE_START to the next. */
void skipped_cases_mark(Results *results, const Pattern *case_start, const GPtrArray *skip,
                        GBytes *output);
