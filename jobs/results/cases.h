/* The cases of a results file, which the reader of each format fills in. */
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
    bool complete;    /* False if it is cut off, bails out, or has fewer cases than it planned. */
    char *untested;   /* Why it tested nothing, or NULL. */
} Results;

Results *results_new(void);
void results_free(Results *results);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Results, results_free)

/* How many cases had OUTCOME. RESULTS may be NULL. */
guint results_count(const Results *results, Outcome outcome);

CaseResult *results_add(Results *results, const char *name, Outcome outcome);

/* Adds TEXT to the case's message on a line of its own, unless it is blank or there already. */
void results_add_message(CaseResult *result, const char *text);
