#include "controller/store/clusters.h"

#include "base/error.h"
#include "base/list.h"
#include "controller/store/cluster_rows.h"

bool store_cluster_find(Store *store, const char *id, ClusterId *cluster, GError **error)
{
    Txn *txn = txn_read(store);
    *cluster = txn_int(txn, "SELECT coalesce(merged_into, id) FROM clusters WHERE id = ?",
                       id + (*id == '#'));
    return txn_end(txn, error) &&
           (*cluster ||
            error_usage(error, "there is no cluster '%s'; `farm clusters` lists them", id));
}

GPtrArray *store_clusters(Store *store, GError **error)
{
    Txn *txn = txn_read(store);
    GPtrArray *clusters =
        txn_structs(txn, &cluster_summary_type,
                    "SELECT " CLUSTER_SUMMARY_COLUMNS " FROM clusters"
                    " WHERE merged_into IS NULL AND count > 0 ORDER BY count DESC, id");
    return txn_end_with_list(txn, clusters, error);
}

bool store_cluster(Store *store, ClusterId cluster, ClusterSummary *summary, GError **error)
{
    Txn *txn = txn_read(store);
    Rows *rows =
        txn_rows(txn, "SELECT " CLUSTER_SUMMARY_COLUMNS " FROM clusters WHERE id = ?", cluster);
    if (rows_next(rows))
        rows_read(rows, &cluster_summary_type, summary);
    else
        txn_refuse(txn, "there is no cluster %" G_GINT64_FORMAT, cluster);
    return txn_end(txn, error);
}

GPtrArray *store_cluster_states(Store *store, GError **error)
{
    Txn *txn = txn_read(store);
    GPtrArray *counts = txn_structs(txn, &state_count_type,
                                    "SELECT state, count(*) AS count FROM clusters"
                                    " WHERE merged_into IS NULL AND count > 0 GROUP BY state");
    return txn_end_with_list(txn, counts, error);
}

GPtrArray *store_cluster_signatures(Store *store, ClusterId cluster, GError **error)
{
    g_autoptr(GPtrArray) signatures = list_new(signature_free);
    Txn *txn = txn_read(store);
    Rows *rows = txn_rows(
        txn, "SELECT json FROM signatures WHERE cluster_id = ? ORDER BY detail DESC, id LIMIT ?",
        cluster, CLUSTER_MOST_SIGNATURES);
    while (rows_next(rows))
        g_ptr_array_add(signatures, rows_signature(rows, 0));
    return txn_end(txn, error) ? g_steal_pointer(&signatures) : NULL;
}
