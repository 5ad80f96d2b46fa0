/* Reads a test's own account of its cases: xUnit or JUnit XML, or TAP. */
#pragma once

#include "jobs/run.h"

enum {
    RESULTS_SIZE_LIMIT = 256 << 20,
    RESULTS_DEPTH_LIMIT = 256,
    RESULTS_CASE_LIMIT = 1000000,
};

typedef struct {
    GPtrArray *cases; /* CaseResult: OUTCOME_PASS, OUTCOME_WRONG_EXIT or OUTCOME_SKIP. */
    bool complete;    /* False if it is cut off, bails out, or has fewer cases than it planned. */
} Results;

/* DATA as the readers see it: valid UTF-8, with no colour codes or control characters. */
GString *results_text(const char *data, size_t size);

/* Tells the format from the content; TAP may be mixed with other output. NAME is for errors, which
 * give the line. A file that is cut off, or empty, gives the cases that it has. */
Results *results_parse(const char *name, const char *data, size_t size, GError **error);
void results_free(Results *results);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Results, results_free)
