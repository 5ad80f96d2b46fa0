/* Reads rates from the store, and adds what the analysis finds in them. */
#pragma once

#include "controller/model/rates/rows.h"
#include "controller/store/store.h"

/* As rate_query_set(), but it also looks up the value of "cluster". */
bool rates_set_option(Store *store, RateQuery *query, const char *option, const char *value,
                      GError **error);

/* The rows alone, with no findings and no notes. */
RateTable *rates_rows(Store *store, const RateQuery *query, GError **error);

/* Sets TABLE's findings, notes and dates. */
bool rates_add_findings(Store *store, const RateQuery *query, RateTable *table, GError **error);

/* Both of the above. */
RateTable *rates_table(Store *store, const RateQuery *query, GError **error);

/* Gives each of TABLE's rows its trend, unless they are by day or commit, or are over 1,000. */
bool rates_add_trends(Store *store, const RateQuery *query, RateTable *table, GError **error);

RateStudy *rates_study(Store *store, const RateQuery *query, GError **error);
