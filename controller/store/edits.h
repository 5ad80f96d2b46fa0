/* What people do to clusters. Each edit is one transaction, is safe beside a running farm, and can
 * be undone. Each returns its record, {"id", "time", "kind", "cluster", "text", "undone"}; a
 * request that makes no sense is ERROR_USAGE. */
#pragma once

#include "controller/store/txn.h"

typedef enum {
    FIELD_TITLE,
    FIELD_NOTE,
    FIELD_TICKET,
    FIELD_STATE, /* "open", "known", "ignored" or "fixed". */
} ClusterField;

/* Takes any letter case. */
bool cluster_state_check(const char *state, GError **error);

/* An empty VALUE removes a note or ticket, and gives back the automatic title. */
json_t *store_edit_set(Store *store, ClusterId cluster, ClusterField field, const char *value,
                       GError **error);

/* CLUSTER's failures, past and future, go to INTO, and its id comes to stand for INTO. */
json_t *store_edit_merge(Store *store, ClusterId cluster, ClusterId into, GError **error);

/* Makes a new cluster, which is the record's "cluster", from some of CLUSTER: the SIGNATURES with
 * all their failures, past and future, and the single FAILURES. Both are ids, and may be NULL. */
json_t *store_edit_split(Store *store, ClusterId cluster, const char *const *signatures,
                         const char *const *failures, GError **error);

/* Undoes the edit with this ID; with NULL, the latest that stands. */
json_t *store_edit_undo(Store *store, const char *id, GError **error);

/* The latest records, newest first: those that concern CLUSTER, or all if it is 0. */
json_t *store_edits(Store *store, ClusterId cluster, GError **error);

/* For the store's files: records an edit and ends TXN. Takes BEFORE, which undoing it is given. */
json_t *edit_finish(Txn *txn, const char *kind, ClusterId cluster, ClusterId other,
                    const char *text, json_t *before, GError **error);
