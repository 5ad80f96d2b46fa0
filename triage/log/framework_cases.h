/* Reads the failed cases out of one framework's output. */
#pragma once

#include "jobs/results/cases.h"
#include "triage/log/frameworks.h"

/* TEXT is as log_text_plain() gives it. Only failed cases are listed. A case's message is all that
 * it printed. The results are complete if the framework gave its summary, and no case was left
 * running. */
Results *framework_cases_read(Framework *framework, const GString *text);
