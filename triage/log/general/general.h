/* Reads a failure whose format is not known, by the parts that most reports have: a headline with a
 * word such as "assert" or "fatal", a place, a message and a stack. Its patterns are loose, so it
 * is used only for what the formats left open, and only on the text around the failure. */
#pragma once

#include "triage/evidence.h"
#include "triage/format/formats.h"

/* Whether FINDINGS, from the formats, leave the cause, its stack or its test open. */
bool general_is_needed(const GPtrArray *findings);

typedef struct {
    GBytes *text;
    int64_t first_line;
    int64_t failure_line; /* Where the log shows that the run failed, or else its last line. */
} LogPart;

/* Adds the cause that PART shows to EVIDENCE, or completes the one that it has. HAS_FAILED says
 * that the run is known to have failed or died. False if it finds nothing. */
bool general_read(const LogFormats *formats, const LogPart *part, bool has_failed,
                  Evidence *evidence);
