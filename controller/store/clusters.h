/* Looks clusters up. */
#pragma once

#include "controller/model/cluster.h"
#include "controller/store/store.h"

/* The cluster that the user means by ID, following merges. ERROR_USAGE if there is none. */
bool store_cluster_find(Store *store, const char *id, ClusterId *cluster, GError **error);

/* The ClusterSummary of each cluster that has failures, the most frequent first. */
GPtrArray *store_clusters(Store *store, GError **error);

/* Fills SUMMARY, which the caller clears. ERROR_USAGE if there is no such cluster. */
bool store_cluster(Store *store, ClusterId cluster, ClusterSummary *summary, GError **error);

/* A StateCount for each state that some cluster is in. */
GPtrArray *store_cluster_states(Store *store, GError **error);

enum {
    CLUSTER_MOST_SIGNATURES = 200
};

/* Its Signatures, the most detailed first, up to that many. */
GPtrArray *store_cluster_signatures(Store *store, ClusterId cluster, GError **error);
