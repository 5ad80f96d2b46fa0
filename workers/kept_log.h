/* The log that is kept of a run. Of a long output it has the start, the end, and the part around
 * the failure, with a line in place of each gap. */
#pragma once

#include "workers/engine/engine.h"
#include "workers/run_report.h"

/* A gap's line is "[farm: 5 MiB of output left out, up to line 81234]". The number is that of the
 * next line, in the whole output. Version 0.1.0 gave no number. */
#define LOG_GAP_START "[farm: "
#define LOG_GAP_MIDDLE " of output left out"
#define LOG_GAP_LINE ", up to line "

/* Call it once REPORT has its failures. */
void kept_log_add(RunReport *report, const Execution *execution, GBytes *output);

/* How many lines of TEXT end before OFFSET. */
int64_t kept_log_lines_before(const char *text, size_t offset);
