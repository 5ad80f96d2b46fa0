#include "controller/store/outbox.h"

#include "controller/store/txn.h"

bool store_outbox_fill(Store *store, const char *channel, const json_t *kinds, GError **error)
{
    g_autofree char *wanted = json_to_text(kinds);
    Txn *txn = txn_write(store);
    txn_run(txn,
            "INSERT INTO outbox (channel, alert_id) SELECT ?1, a.id"
            " FROM alerts a JOIN clusters c ON c.id = cluster_id"
            " WHERE a.id > (SELECT last_alert FROM channels WHERE name = ?1)"
            "   AND kind IN (SELECT value FROM json_each(?2)) AND state != 'ignored'"
            "   AND (kind != 'new' OR state = 'open' AND merged_into IS NULL)",
            channel, wanted);
    txn_run(txn, "REPLACE INTO channels SELECT ?, ifnull(max(id), 0) FROM alerts", channel);
    return txn_end(txn, error);
}

json_t *store_outbox(Store *store, const char *channel, GError **error)
{
    Txn *txn = txn_read(store);
    g_autoptr(json_t) queue = txn_json(
        txn,
        "SELECT alert_id AS alert, attempts, next_try, kind AS event, time, text AS detail,"
        " json_object('id', CAST(c.id AS TEXT), 'title', title, 'count', count,"
        "   'archs', json(arch_names(archs))) AS 'cluster:json'"
        " FROM outbox JOIN alerts a ON a.id = alert_id JOIN clusters c ON c.id = cluster_id"
        " WHERE channel = ? ORDER BY next_try, alert_id",
        channel);
    return txn_end(txn, error) ? g_steal_pointer(&queue) : NULL;
}

bool store_outbox_remove(Store *store, const char *channel, int64_t alert, GError **error)
{
    Txn *txn = txn_write(store);
    txn_run(txn, "DELETE FROM outbox WHERE channel = ? AND alert_id = ?", channel, alert);
    return txn_end(txn, error);
}

bool store_outbox_postpone(Store *store, const char *channel, int64_t alert, Micros until,
                           GError **error)
{
    Txn *txn = txn_write(store);
    txn_run(txn,
            "UPDATE outbox SET attempts = attempts + 1, next_try = ?"
            " WHERE channel = ? AND alert_id = ?",
            until, channel, alert);
    return txn_end(txn, error);
}
