/* The cases of a run, which the reader of each format fills in. */
#pragma once

#include "jobs/run.h"

enum {
    RESULTS_SIZE_LIMIT = 256 << 20,
    RESULTS_DEPTH_LIMIT = 256,
    RESULTS_CASE_LIMIT = 1000000,
    RESULTS_MESSAGE_LIMIT = 16 << 10,
};

typedef struct {
    GPtrArray *cases; /* CaseResult: OUTCOME_PASS, OUTCOME_WRONG_EXIT or OUTCOME_SKIP. */
    /* It reaches its end, and has no problem. If not, the run failed over and above its cases. */
    bool complete;
    char *problem;  /* What is wrong with it, apart from being cut off: "bailed out: no disk". */
    char *untested; /* Why it tested nothing, or NULL. */
    /* They were picked out of a log that was not declared to hold results, so the cases that
     * passed may be missing. */
    bool from_log;
    char *running_case; /* One that started and never ended, or NULL. */
} Results;

Results *results_new(void);
void results_free(Results *results);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Results, results_free)

/* How many cases had OUTCOME. RESULTS may be NULL. */
guint results_count(const Results *results, Outcome outcome);

CaseResult *results_add(Results *results, const char *name, Outcome outcome);

/* Adds TEXT to the case's message on a line of its own, unless it is blank or there already. */
void results_add_message(CaseResult *result, const char *text);

/* Marks RESULTS as not complete. Only the first problem is kept. */
void results_add_problem(Results *results, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Sets `untested`, if it applies and is not set, once all the cases have been added. */
void results_note_untested(Results *results);
