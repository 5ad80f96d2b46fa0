/* Rates as people see them: each with its interval, and with what the data supports saying. */
#pragma once

#include "controller/model/rates/query.h"

/* Adds "rate", "low" and "high" to a row, or to each, from its "failed" and "runs". */
void rates_add_interval(json_t *row);
void rates_add_intervals(json_t *rows);

/* The names of what QUERY groups by. */
json_t *rates_grouping(const RateQuery *query);

/* {"by": those, "rows": []} */
json_t *rates_table(Store *store, const RateQuery *query, GError **error);

/* {"findings", "notes"}, each a list of sentences. */
json_t *rates_remarks(Store *store, const RateQuery *query, GError **error);

/* Both in one. */
json_t *rates_answer(Store *store, const RateQuery *query, GError **error);

/* The rows of a table or an answer, as RFC 4180 has it, with nothing that a spreadsheet would run.
 */
char *rates_csv(const json_t *answer);

/* The CSV of rates_table(), and the JSON of rates_answer(). They take far less memory and time for
 * a long list, since they hold one row at a time. */
char *rates_export_csv(Store *store, const RateQuery *query, GError **error);
char *rates_export_json(Store *store, const RateQuery *query, GError **error);

/* {"findings": [sentences], "cells": [rows], "commits": [rows], "days": [rows], "tests": how many
 * those are over, "partial": whether it came in others too}. The worst cells come first, and the
 * oldest commits and days. For a cluster, those two count only its own cells. */
json_t *rates_study(Store *store, const RateQuery *query, GError **error);

/* Sets INTO's "rates" to that, for CLUSTER. */
bool rates_describe(Store *store, ClusterId cluster, json_t *into, GError **error);
