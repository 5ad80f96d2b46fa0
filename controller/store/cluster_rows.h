/* Keeps the rows of clusters, signatures and failures in step. For the store's own files.
 * controller/data/schema/20-clusters.sql explains homes, pins and merges. */
#pragma once

#include "controller/store/txn.h"
#include "jobs/run.h"

/* The columns of `clusters` that make a ClusterSummary. */
#define CLUSTER_SUMMARY_COLUMNS                                                                    \
    "id, title, count, archs, outcome AS kind, state, ticket, first_seen, last_seen"

/* The signature whose JSON is in COLUMN of the current row. */
Signature *rows_signature(Rows *rows, int column);

ClusterId cluster_add(Txn *txn, const char *title, Outcome outcome, Micros time);

/* Stores SIGNATURE with HOME, in place of any that has its key. Returns its id. */
int64_t cluster_save_signature(Txn *txn, const Signature *signature, ClusterId home);

/* Stores EVIDENCE, unless the same is there. Returns its id. */
int64_t cluster_save_evidence(Txn *txn, const Evidence *evidence);

/* The cluster that HOME has been merged into, or else HOME. */
ClusterId cluster_root(Txn *txn, ClusterId home);

/* Gives CLUSTER the title of its most detailed signature, unless a person has named it. Signatures
 * that started there come before those that were merged in. If another cluster has that title,
 * something is added to it. */
void cluster_retitle(Txn *txn, ClusterId cluster);

/* Points every cluster and signature at the end of its chain of merges. */
void cluster_follow_merges(Txn *txn);
/* Moves CLUSTER's failures to where their signatures or pins now are, and refreshes each cluster
 * that this touches. */
void cluster_move_failures(Txn *txn, ClusterId cluster);
/* Works out its count, architectures, dates and title again. */
void cluster_refresh(Txn *txn, ClusterId cluster);

/* After a merge or a split: cluster_follow_merges(), then cluster_move_failures(). */
void cluster_settle(Txn *txn, ClusterId cluster);
