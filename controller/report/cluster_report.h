/* All that is known of a cluster, as `farm show --json` prints it. docs/triage.md lists the keys.
 */
#pragma once

#include "controller/store/runs.h"

/* The stacks are those of FAILURE, which must be the cluster's; with 0, of its best example. */
json_t *cluster_report(Store *store, ClusterId cluster, FailureId failure, GError **error);

/* One failure: where and when, "frames", "threads", "findings", "files" and "command". */
json_t *failure_report(Store *store, const StoredFailure *failure, GError **error);
