/* One page of the dashboard's list of clusters. */
#pragma once

#include "controller/model/cluster.h"
#include "controller/model/rates/query.h"
#include "controller/store/store.h"

enum {
    SPARKLINE_DAYS = 30
};

/* Any pointer may be NULL. */
typedef struct {
    const char *search; /* As for store_search_clusters(). */
    const char *state;  /* Or "all"; by default, open and known. */
    const char *trend;  /* "rose" or "stopped". */
    const char *news;   /* "new", "worse", "gone" or "culprit", since `news_since`. */
    Micros news_since;
    unsigned archs;
    /* Only the failures in these rated runs count: they give each cluster its count, architectures
     * and dates. It must filter by test. */
    const RateQuery *runs;
    const char *sort; /* "count", "last", "first" or "title". */
    int page;         /* From 0. */
    int limit;
} ClusterListing;

typedef struct {
    ClusterSummary cluster;
    int64_t whole_count; /* Its count in all runs, and not only in the listing's. */
    char *trend;         /* "rose", "stopped" or NULL. */
    GArray *days; /* int64_t: its failures on each of the last SPARKLINE_DAYS, the oldest first. */
} ListedCluster;
DECLARE_STRUCT_TYPE(ListedCluster, listed_cluster)

typedef struct {
    GPtrArray *clusters;     /* ListedCluster */
    int64_t total;           /* On all pages. */
    int64_t in_other_states; /* Left out by their state alone. */
} ClusterList;
DECLARE_STRUCT_TYPE(ClusterList, cluster_list)

/* An unknown sort is ERROR_USAGE. */
ClusterList *store_list_clusters(Store *store, const ClusterListing *listing, GError **error);
