/* Gets the evidence out of a log or a core that did not come from one of our runs. */
#pragma once

#include "images/image.h"
#include "jobs/run.h"
#include "triage/input/inputs.h"

typedef struct {
    const LogFormats *formats;
    const char *exe;         /* The program that cores are of. May be NULL. */
    const ImageSpec *images; /* For each architecture. NULL for the default, if it is at hand. */
    Cancel *cancel;
} Examiner;

Evidence *examine_input(const Examiner *examiner, Input *input, GError **error);

/* The evidence in the message of a case that a results file says failed. */
Evidence *examine_case(const LogFormats *formats, const CaseResult *failed);

/* An assert or a crash, if EVIDENCE shows one. */
Outcome examine_outcome(const Evidence *evidence, Outcome otherwise);
