/* Reads rates. Local builds never count. A flagged worker's runs count only when the query groups
 * or filters by worker. */
#pragma once

#include "controller/model/rates/rows.h"
#include "controller/model/rates/samples.h"
#include "controller/store/store.h"

/* A RateRow for each group, those of plain runs first. */
GPtrArray *store_rates(Store *store, const RateQuery *query, GError **error);

/* The same rows, one at a time. The visitor frees each. */
typedef void (*RateVisitor)(RateRow *row, void *data);
bool store_each_rate(Store *store, const RateQuery *query, RateVisitor visit, void *data,
                     GError **error);

/* Both are 0 if there are no such days. */
typedef struct {
    int first;
    int last;
} DayRange;

/* The first and last of QUERY's days on which the farm made runs. */
bool store_rate_days(Store *store, const RateQuery *query, DayRange *days, GError **error);

/* For each of ROWS, which are QUERY's, the RateSamples of its own runs, with no names in them. Each
 * sample is marked as plain. QUERY must not group by day or commit. */
GPtrArray *store_row_samples(Store *store, const RateQuery *query, const GPtrArray *rows,
                             GError **error);

/* Whether all the runs of ROW, a cell on an engine, were imported. */
bool store_row_was_imported(Store *store, const RateRow *row);

/* In how many tests CLUSTER has failed, counting no further than one past the limit above. */
int64_t store_cluster_test_count(Store *store, ClusterId cluster);

/* Samples of the tests that fail most among those that QUERY keeps. The numbers of tests, days and
 * samples are bounded. */
RateSamples *store_rate_samples(Store *store, const RateQuery *query, GError **error);

/* For analysis_log_alpha(). It counts merged clusters too. */
int64_t store_cluster_count(Store *store);
