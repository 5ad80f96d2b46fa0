/* What the store itself can say of one cluster, for controller/report/cluster_report.h. */
#pragma once

#include "controller/store/store.h"

/* Sets INTO's "note", "engines", "seen", "signatures", "common", "merged", "rules", "edits" and
 * "failures". */
bool store_cluster_describe(Store *store, ClusterId cluster, json_t *into, GError **error);

/* Sets INTO's "related": [{"id", "title", "count", "why"}]. */
bool store_related_describe(Store *store, ClusterId cluster, json_t *into, GError **error);

/* The failure that shows CLUSTER best: the latest with a core, or else the latest of those whose
 * signature tells most. 0 if it has none. */
bool store_cluster_example(Store *store, ClusterId cluster, FailureId *failure, GError **error);
