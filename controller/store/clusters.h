/* Which failures are one bug. */
#pragma once

#include "controller/store/txn.h"
#include "jobs/run.h"

/* A failure about to be stored. */
typedef struct {
    const Evidence *evidence;
    Outcome outcome;
    Arch arch;
    CommitId commit;
    Micros time;
    bool counted; /* From a search or repro run. */
} Sighting;

typedef struct {
    int64_t signature;
    ClusterId cluster;
    bool is_new;
} Placing;

/* Finds its cluster, or starts one, and counts it there. */
Placing store_cluster_place(Txn *txn, const Sighting *sighting);

/* The cluster that the user means by ID, following merges. ERROR_USAGE if there is none. */
bool store_cluster_find(Store *store, const char *id, ClusterId *cluster, GError **error);

/* What `farm clusters --json` prints. */
json_t *store_clusters(Store *store, GError **error);

/* One item of that list. */
json_t *store_cluster(Store *store, ClusterId cluster, GError **error);
