/* The readers behind jobs/results/results.h, for it alone. */
#pragma once

#include "jobs/results/results.h"

enum {
    RESULTS_MESSAGE_LIMIT = 16 << 10
};

/* Each adds to RESULTS what it finds in TEXT, which is valid UTF-8 with no control characters. */
bool results_read_xml(Results *results, const char *name, const GString *text, GError **error);
bool results_read_tap(Results *results, const char *name, const GString *text, GError **error);

CaseResult *results_add(Results *results, const char *name, Outcome outcome);

/* Adds TEXT to the case's message on a line of its own, unless it is blank or there already. */
void results_explain(CaseResult *result, const char *text);
