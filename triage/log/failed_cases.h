/* Makes each failed case of a run a failure of its own. */
#pragma once

#include "jobs/results/cases.h"
#include "triage/log/scan.h"

/* Evidence, one for each failed case in RESULTS, in order. Its `test` is the case's name. */
GPtrArray *failed_cases_examine(const LogFormats *formats, const Results *results);

/* Removes from WHOLE, the evidence in a run's whole log, the reports that belong to its failed
 * CASES. If the framework went on to its end, so do the exceptions and panics that it caught. */
void failed_cases_subtract(Evidence *whole, const Results *results, const GPtrArray *cases);
