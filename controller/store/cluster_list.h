/* One page of the dashboard's list of clusters. */
#pragma once

#include "controller/model/cluster.h"
#include "controller/store/store.h"

enum {
    SPARKLINE_DAYS = 30
};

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

typedef struct {
    ClusterSummary cluster;
    char *trend;  /* "rose", "stopped" or NULL. */
    GArray *days; /* int64_t: its failures on each of the last SPARKLINE_DAYS, the oldest first. */
} ListedCluster;
DECLARE_STRUCT_TYPE(ListedCluster, listed_cluster)

/* The ListedClusters. An unknown sort is ERROR_USAGE. */
GPtrArray *store_list_clusters(Store *store, const ClusterListing *listing, GError **error);
