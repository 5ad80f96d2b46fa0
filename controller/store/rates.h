/* Reads rates. Local builds never count. A flagged worker's runs count only when the query groups
 * or filters by worker. */
#pragma once

#include "controller/model/rates/rows.h"
#include "controller/model/rates/samples.h"
#include "controller/store/store.h"

enum {
    /* A cluster's rates are over the tests in which it has come most, at most this many. */
    RATES_CLUSTER_TESTS = 25
};

/* A RateRow for each group, those of plain runs first. The latest days and commits come first, and
 * then the most failures. */
GPtrArray *store_rates(Store *store, const RateQuery *query, GError **error);

/* The same rows, one at a time. The visitor frees each. */
typedef void (*RateVisitor)(RateRow *row, void *data);
bool store_each_rate(Store *store, const RateQuery *query, RateVisitor visit, void *data,
                     GError **error);

/* In how many tests CLUSTER has come, counting no further than one past the limit above. */
int64_t store_cluster_test_count(Store *store, ClusterId cluster);

/* The ledger of the tests that fail most among those that QUERY keeps, over a bounded number of
 * days and rows. */
RateSamples *store_rate_samples(Store *store, const RateQuery *query, GError **error);

/* How many clusters claims are made about. */
int64_t store_cluster_count(Store *store);
