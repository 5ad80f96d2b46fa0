/* Each cluster's retries on a second engine. */
#pragma once

#include "controller/model/cross_check.h"
#include "controller/store/store.h"

/* Fills in CHECK's counts if there are some for its job. */
bool store_cross_check_load(Store *store, ClusterId cluster, CrossCheck *check, GError **error);

/* A check that confirmed the cluster is never replaced by one that did not. */
bool store_cross_check_save(Store *store, ClusterId cluster, const CrossCheck *check,
                            GError **error);

/* The ClusterIds, most frequent first, that are open, were seen after SINCE, and await a check. */
GArray *store_cross_checks_due(Store *store, Micros since, GError **error);

/* The failure to retry: on one of ARCHS (a bit for each) if there is one, and the latest. 0 if this
 * farm ran none. */
bool store_cross_check_pick(Store *store, ClusterId cluster, unsigned archs, FailureId *failure,
                            GError **error);

CrossCheckResult *store_cross_check_result(Store *store, ClusterId cluster, GError **error);
