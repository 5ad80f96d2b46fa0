/* What the dashboard lists. Each reads a bounded number of rows. */
#pragma once

#include "base/clock.h"
#include "base/hash.h"
#include "controller/store/store.h"

enum {
    VIEW_PAGE_SIZE = 50,
    VIEW_SPARK_DAYS = 30,
};

/* {"day": the latest with a rated run, "last_run", "open_clusters", "broken_builds": [] of the
 * latest commit, "totals": [] for each purpose} */
json_t *store_view_summary(Store *store, GError **error);

/* Any string may be NULL. */
typedef struct {
    const char *search; /* In the title, note or ticket; or an id. */
    const char *state;  /* Or "all"; by default, open and known. */
    const char *trend;  /* "rose" or "stopped". */
    const char *test;
    unsigned archs;
    const char *sort; /* "count", "last", "first" or "title". */
    int page;         /* From 0. */
    int limit;
} ClusterListing;

/* Items as store_clusters() has them, with "trend", "ticket" and "days": failures a day. */
json_t *store_view_clusters(Store *store, const ClusterListing *listing, GError **error);

/* The latest runs that showed a cluster. */
json_t *store_view_cluster_runs(Store *store, ClusterId cluster, GError **error);

/* {"name", "quarantined", "untested": [], "cases": [], "runs": []}. ERROR_NOT_FOUND if unknown. */
json_t *store_view_test(Store *store, const char *test, GError **error);

/* A run, with its "failures" and "files". ERROR_NOT_FOUND if it is not kept. */
json_t *store_view_run(Store *store, RunId run, GError **error);

/* The "files" of a run, each with its "url". */
json_t *store_view_files(Store *store, RunId run, GError **error);

json_t *store_view_builds(Store *store, int page, GError **error);
bool store_build_log(Store *store, int64_t build, Hash *log, GError **error);

/* [{"state", "count"}] */
json_t *store_view_cluster_states(Store *store, GError **error);
