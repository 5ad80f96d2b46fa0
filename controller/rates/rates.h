/* Rates as people see them: each with its interval, and with what the data supports saying. */
#pragma once

#include "controller/rates/query.h"

/* Adds "rate", "low" and "high" to each of ROWS, from its "failed" and "runs". */
void rates_add_intervals(json_t *rows);

/* {"by": [names], "rows": []} */
json_t *rates_table(Store *store, const RateQuery *query, GError **error);

/* That, with "findings" and "notes", each a list of sentences. */
json_t *rates_answer(Store *store, const RateQuery *query, GError **error);

/* The rows of either, as RFC 4180 has it, with nothing that a spreadsheet would run. */
char *rates_csv(const json_t *answer);

/* {"findings": [sentences], "cells": [rows], "commits": [rows], "days": [rows], "tests": how many
 * those are over, "partial": whether it came in others too}. The worst cells come first, and the
 * oldest commits and days. For a cluster, those two count only its own cells. */
json_t *rates_study(Store *store, const RateQuery *query, GError **error);

/* Sets INTO's "rates" to that, for CLUSTER. */
bool rates_describe(Store *store, ClusterId cluster, json_t *into, GError **error);
