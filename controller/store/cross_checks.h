/* Each cluster's retries on a second engine. */
#pragma once

#include "controller/model/cross_check.h"
#include "controller/store/store.h"

/* Fills in CHECK's counts if there are some for its job, from FAILURE or another like it. */
bool store_cross_check_load(Store *store, FailureId failure, CrossCheck *check, GError **error);

/* CHECK is of the cluster that FAILURE is in, now and after any edit. A check that confirmed it is
 * never replaced by one that did not. */
bool store_cross_check_save(Store *store, FailureId failure, const CrossCheck *check,
                            GError **error);

/* The ClusterIds, most frequent first, that are open, were seen after SINCE, and await a check. */
GArray *store_cross_checks_due(Store *store, Micros since, GError **error);

/* The failure to retry: on one of ARCHS (a bit for each) if there is one, and the latest. 0 if this
 * farm ran none. */
bool store_cross_check_pick(Store *store, ClusterId cluster, unsigned archs, FailureId *failure,
                            GError **error);

CrossCheckResult *store_cross_check_result(Store *store, ClusterId cluster, GError **error);

/* Whether the cluster's recipe needs accesses to be reordered, which no emulated machine does. */
bool store_cross_check_needs_hardware(Store *store, ClusterId cluster, bool *needs, GError **error);
