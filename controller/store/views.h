/* What the dashboard lists. Each reads a bounded number of rows. */
#pragma once

#include "base/clock.h"
#include "base/hash.h"
#include "controller/store/store.h"

enum {
    VIEW_PAGE_SIZE = 50,
};

/* The latest runs that showed a cluster. */
json_t *store_view_cluster_runs(Store *store, ClusterId cluster, GError **error);

/* {"name", "quarantined", "untested": [], "cases": [], "runs": []}. ERROR_NOT_FOUND if unknown. */
json_t *store_view_test(Store *store, const char *test, GError **error);

/* A run, with its "failures" and "files". ERROR_NOT_FOUND if it is not kept. */
json_t *store_view_run(Store *store, RunId run, GError **error);

/* The "files" of a run, each with its "url". */
json_t *store_view_files(Store *store, RunId run, GError **error);
