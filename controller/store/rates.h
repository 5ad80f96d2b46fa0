/* Reads rates. Local builds never count. A flagged worker's runs count only when the query groups
 * or filters by worker. */
#pragma once

#include "controller/model/rates/rows.h"
#include "controller/model/rates/samples.h"
#include "controller/store/store.h"

enum {
    /* A cluster's rates are over the tests in which it has failed most, at most this many. */
    RATES_CLUSTER_TESTS = 25
};

/* A RateRow for each group, those of plain runs first. The latest days and commits come first, and
 * then the most failures. */
GPtrArray *store_rates(Store *store, const RateQuery *query, GError **error);

/* The same rows, one at a time. The visitor frees each. */
typedef void (*RateVisitor)(RateRow *row, void *data);
bool store_each_rate(Store *store, const RateQuery *query, RateVisitor visit, void *data,
                     GError **error);

/* In how many tests CLUSTER has failed, counting no further than one past the limit above. */
int64_t store_cluster_test_count(Store *store, ClusterId cluster);

/* Samples of the tests that fail most among those that QUERY keeps. The numbers of tests, days and
 * samples are bounded. */
RateSamples *store_rate_samples(Store *store, const RateQuery *query, GError **error);

/* For analysis_log_alpha(). It counts merged clusters too. */
int64_t store_cluster_count(Store *store);
