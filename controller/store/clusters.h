/* Which failures are one bug. */
#pragma once

#include "controller/store/txn.h"
#include "jobs/run.h"

/* A failure about to be stored. */
typedef struct {
    const Evidence *evidence;
    Outcome outcome;
    Arch arch;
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

enum {
    CLUSTER_MOST_SIGNATURES = 200
};

/* Its Signatures, those that tell most first, up to that many. */
GPtrArray *store_cluster_signatures(Store *store, ClusterId cluster, GError **error);

/* The rest is for the files that move failures between clusters. */

ClusterId cluster_add(Txn *txn, const char *title, Outcome outcome, Micros time);

/* Stores SIGNATURE with HOME, in place of any that has its key. Returns its id. */
int64_t cluster_save_signature(Txn *txn, const Signature *signature, ClusterId home);

/* The cluster that HOME has been merged into, or else HOME. */
ClusterId cluster_root(Txn *txn, ClusterId home);

/* Moves CLUSTER's signatures and failures to wherever their homes, pins and merges now put them,
 * and brings the counts and titles of all concerned up to date. */
void cluster_settle(Txn *txn, ClusterId cluster);

/* Its steps: every signature goes to its place; a cluster's failures follow; a cluster's counts and
 * title follow them. */
void cluster_follow_merges(Txn *txn);
void cluster_move_failures(Txn *txn, ClusterId cluster);
void cluster_refresh(Txn *txn, ClusterId cluster);

/* Fails TXN with ERROR_USAGE. */
void cluster_refuse(Txn *txn, const char *format, ...) G_GNUC_PRINTF(2, 3);
