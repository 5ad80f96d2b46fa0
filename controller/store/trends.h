/* What reviews have found, about clusters and about workers. */
#pragma once

#include "controller/model/flagged_worker.h"
#include "controller/model/rates/samples.h"
#include "controller/store/store.h"

/* The ClusterIds whose runs have changed since they were reviewed, if that was before BEFORE. Those
 * with new failures come first. */
GArray *store_due_reviews(Store *store, Micros before, GError **error);

typedef enum {
    TREND_STEADY,
    TREND_ROSE,
    TREND_STOPPED,
} TrendDirection;

typedef struct {
    ClusterId cluster;
    int64_t count; /* The cluster's failures, counted before its samples were read. */
    TrendDirection direction;
    char *text;
    CommitDay from; /* The change lies between these. */
    CommitDay to;
} Trend;

int64_t store_cluster_failure_count(Store *store, ClusterId cluster);

/* Saves it, with an alert unless the same change has had one. */
bool store_set_trend(Store *store, const Trend *trend, GError **error);

typedef struct {
    ClusterId cluster;
    char *failing; /* The sha of the commit of its last failure. */
    char *passing; /* The sha of the latest commit tested since. */
} StoppedCluster;
DECLARE_STRUCT_TYPE(StoppedCluster, stopped_cluster)

/* The clusters that have stopped failing, and have been tested on a later commit than that of their
 * last failure. Ignored ones are left out. */
GPtrArray *store_stopped_clusters(Store *store, GError **error);

/* Whether there have been runs since the last call, by any process, that returned true. */
bool store_claim_worker_review(Store *store);

/* Maps a WorkerId to an array of its recent WorkerSamples. Flagged runs are left out. */
GHashTable *store_worker_samples(Store *store, GError **error);

/* Takes the worker's runs out of the rates, from FIRST_DAY on. */
bool store_flag_worker(Store *store, WorkerId worker, int first_day, const char *reason,
                       GError **error);

/* Ends the flag of each worker that has had a day far better than those it was flagged for. */
bool store_clear_recovered_workers(Store *store, GError **error);

/* A FlaggedWorker for each that is flagged now. */
GPtrArray *store_flagged_workers(Store *store, GError **error);
