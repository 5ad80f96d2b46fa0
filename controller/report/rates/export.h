/* Rates as text for other programs. */
#pragma once

#include "controller/model/rates/rows.h"
#include "controller/store/store.h"

/* TABLE's rows as RFC 4180 has them, with nothing that a spreadsheet would run as a formula. */
char *rates_csv(const RateTable *table);

/* The CSV and the JSON of rates_table(). They hold one row at a time, so a long list takes far less
 * memory and time. */
char *rates_export_csv(Store *store, const RateQuery *query, GError **error);
char *rates_export_json(Store *store, const RateQuery *query, GError **error);
