/* Judges a log, a core or a results file that did not come from one of our runs. */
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

/* What the user knows of a file. */
typedef enum {
    EXAMINE_RUN,        /* It is all that one run left. */
    EXAMINE_PASSED_RUN, /* And the run passed, unless its log shows a failure or that no test ran.
                         */
    EXAMINE_FAILED_RUN, /* And the run failed, whatever its log says. */
    /* Nothing. A log's report is then its one failure. If it has none, its failed cases are, or
     * else its harness's word that it failed. */
    EXAMINE_ANY_FILE,
} ExamineAs;

/* The reason for a skip that EXAMINE_PASSED_RUN or EXAMINE_FAILED_RUN would settle. */
#define EXAMINE_UNDECIDED "its log does not say how it ended"

typedef struct {
    Outcome outcome;
    char *reason;     /* NULL for a pass. */
    GPtrArray *cases; /* CaseResult; NULL unless it is a results file. */
    Evidence *whole;  /* Of the run's own failure, over and above its cases; NULL if it has none. */
    GPtrArray *failed_cases; /* Evidence, whose `test` is the case's name. */
    bool core_cut_off;
} Examination;

Examination *examine_input(const Examiner *examiner, Input *input, ExamineAs as, GError **error);
void examination_free(Examination *examination);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Examination, examination_free)

/* An assert or a crash, if EVIDENCE shows one. */
Outcome examine_outcome(const Evidence *evidence, Outcome otherwise);
