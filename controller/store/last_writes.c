#include "controller/store/last_writes.h"

#include "controller/store/txn.h"

bool store_last_writes_save(Store *store, const LastWrites *found, GError **error)
{
    g_autoptr(json_t) json = struct_list_to_json(&last_write_type, found->writes);
    g_autofree char *text = json_to_text(json);
    Txn *txn = txn_write(store);

    txn_run(txn, "REPLACE INTO last_writes VALUES (?, ?, ?, ?)", found->failure, found->site,
            found->is_conclusive, text);
    return txn_end(txn, error);
}

GPtrArray *store_last_writes(Store *store, ClusterId cluster, GError **error)
{
    Txn *txn = txn_read(store);
    Rows *rows =
        txn_rows(txn,
                 "SELECT writes FROM last_writes CROSS JOIN failures ON id = failure_id"
                 " WHERE cluster_id = ? AND site NOT NULL ORDER BY failure_id DESC LIMIT 1",
                 cluster);
    g_autoptr(json_t) json = NULL;

    while (rows_next(rows))
        json = rows_parse(rows, 0);
    if (!txn_end(txn, error))
        return NULL;
    return json ? struct_list_from_json(&last_write_type, json, error)
                : struct_list_new(&last_write_type);
}

bool store_last_writes_tried(Store *store, FailureId failure)
{
    Txn *txn = txn_read(store);
    bool tried = txn_int(txn, "SELECT count(*) FROM last_writes WHERE failure_id = ?", failure);

    txn_end(txn, NULL);
    return tried;
}

ClusterId store_last_writes_wanted(Store *store, ClusterId after)
{
    Txn *txn = txn_read(store);
    ClusterId cluster =
        txn_int(txn,
                "SELECT min(cluster_id) FROM recipes JOIN clusters ON clusters.id = cluster_id"
                " WHERE cluster_id > ? AND state = 'open' AND hits > 0"
                " AND failure_id NOT IN (SELECT failure_id FROM last_writes)",
                after);

    txn_end(txn, NULL);
    return cluster;
}

ClusterId store_last_writes_twin(Store *store, FailureId failure, ClusterId *own)
{
    Txn *txn = txn_read(store);

    *own = txn_int(txn, "SELECT cluster_id FROM failures WHERE id = ?", failure);
    ClusterId twin = txn_int(
        txn,
        "SELECT min(f.cluster_id) FROM last_writes ours JOIN last_writes theirs USING (site)"
        " JOIN failures f ON f.id = theirs.failure_id"
        " WHERE ours.failure_id = ?1 AND ours.conclusive AND theirs.conclusive"
        " AND f.cluster_id != ?2"
        " AND NOT EXISTS (SELECT 1 FROM clusters c WHERE c.id IN (?2, f.cluster_id)"
        "  AND (state != 'open' OR EXISTS (SELECT 1 FROM edits e"
        "   WHERE c.id IN (e.cluster_id, e.other_id) AND (kind = 'split' OR kind = 'merge' AND "
        "undone))))",
        failure, *own);
    txn_end(txn, NULL);
    return twin;
}
