#include "controller/store/last_writes.h"

#include "controller/store/txn.h"

bool store_last_writes_save(Store *store, FailureId failure, const char *site,
                            const GPtrArray *writes, GError **error)
{
    g_autoptr(json_t) json = struct_list_to_json(&last_write_type, writes);
    g_autofree char *text = json_to_text(json);
    Txn *txn = txn_write(store);

    txn_run(txn, "REPLACE INTO last_writes VALUES (?, ?, ?)", failure, site, text);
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
