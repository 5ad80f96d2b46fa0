/* What people do to clusters. Each edit is one transaction, is safe beside a running farm, and can
 * be undone. Each returns its record. A request that makes no sense is ERROR_USAGE. */
#pragma once

#include "controller/model/cluster.h"
#include "controller/store/store.h"

/* An empty VALUE removes a note or ticket, and gives back the automatic title. */
ClusterEdit *store_edit_set(Store *store, ClusterId cluster, ClusterField field, const char *value,
                            GError **error);

/* CLUSTER's failures, past and future, go to INTO, and its id comes to stand for INTO. If INTO is
 * fixed and CLUSTER is open or known, INTO takes that state. */
ClusterEdit *store_edit_merge(Store *store, ClusterId cluster, ClusterId into, GError **error);
/* The same, for one that the farm makes itself. Its record says WHY. */
ClusterEdit *store_edit_merge_because(Store *store, ClusterId cluster, ClusterId into,
                                      const char *why, GError **error);

/* Makes a new cluster, which is the record's `cluster`, from some of CLUSTER: the SIGNATURES with
 * all their failures, past and future, and the single FAILURES. Both are ids, and may be NULL. */
ClusterEdit *store_edit_split(Store *store, ClusterId cluster, const char *const *signatures,
                              const char *const *failures, GError **error);

/* Undoes the edit with this ID; with NULL, the latest that stands. */
ClusterEdit *store_edit_undo(Store *store, const char *id, GError **error);

/* ClusterEdits, newest first: all that concern CLUSTER, or the latest of any if it is 0. */
GPtrArray *store_edits(Store *store, ClusterId cluster, GError **error);
