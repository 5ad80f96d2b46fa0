/* Reads a failure whose format is not known, by the shape that most have: a word such as "assert"
 * or "fatal", a place, an expression and perhaps a stack. Its patterns are loose, so it is used
 * only where no format fits, and only on the text around the point where the run failed. */
#pragma once

#include "triage/evidence.h"

/* Whether FINDINGS, from the formats, leave the cause open: there are none, or the first tells only
 * of a death. */
bool general_is_needed(const GPtrArray *findings);

typedef struct {
    GPtrArray *findings;  /* What the general patterns found. One may be taken out. */
    int64_t failure_line; /* Where the log shows that the run failed, or else its last line. */
    bool has_failed;      /* The run is known to have failed or died. */
} GeneralReading;

/* Makes the best of READING's findings the cause in EVIDENCE. False if none is good enough. */
bool general_choose_cause(const GeneralReading *reading, Evidence *evidence);
