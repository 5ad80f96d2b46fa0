/* Reads a test's own account of its cases: xUnit or JUnit XML, or TAP. */
#pragma once

#include "jobs/run.h"

typedef struct {
    GPtrArray *cases; /* CaseResult: OUTCOME_PASS, OUTCOME_WRONG_EXIT or OUTCOME_SKIP. */
    bool complete;    /* False if it is cut off, bails out, or has fewer cases than it planned. */
} Results;

/* Tells the format from the content. NAME is for errors, which give the line. */
Results *results_parse(const char *name, const char *data, size_t size, GError **error);
void results_free(Results *results);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Results, results_free)
