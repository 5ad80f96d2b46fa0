#include "controller/store/outbox.h"

#include "base/list.h"
#include "controller/store/txn.h"
#include "images/arch.h"

STRUCT_TYPE(AlertCluster, alert_cluster, FIELD(AlertCluster, id, .as_id = true),
            FIELD(AlertCluster, title), FIELD(AlertCluster, count),
            ENUM_SET_FIELD(AlertCluster, archs, arch_name, ARCH_COUNT));

STRUCT_TYPE(QueuedAlert, queued_alert, FIELD(QueuedAlert, id, .as_id = true),
            ENUM_FIELD(QueuedAlert, kind, news_kind_name, ALERT_KIND_COUNT, .key = "event"),
            FIELD(QueuedAlert, time), FIELD(QueuedAlert, detail),
            STRUCT_FIELD(QueuedAlert, cluster, AlertCluster, alert_cluster_type),
            FIELD(QueuedAlert, attempts, .hidden = true),
            FIELD(QueuedAlert, next_try, .hidden = true));

bool store_outbox_fill(Store *store, const char *channel, unsigned kinds, GError **error)
{
    Txn *txn = txn_write(store);
    for (NewsKind kind = 0; kind < ALERT_KIND_COUNT; kind++)
        if (kinds & 1U << kind)
            txn_run(txn,
                    "INSERT INTO outbox (channel, alert_id) SELECT ?1, a.id"
                    " FROM alerts a JOIN clusters c ON c.id = cluster_id"
                    " WHERE a.id > (SELECT last_alert FROM channels WHERE name = ?1)"
                    "   AND kind = ?2 AND state != 'ignored'"
                    "   AND (kind != 'new' OR state = 'open' AND merged_into IS NULL)",
                    channel, news_kind_name(kind));
    txn_run(txn, "REPLACE INTO channels SELECT ?, ifnull(max(id), 0) FROM alerts", channel);
    return txn_end(txn, error);
}

GPtrArray *store_outbox(Store *store, const char *channel, GError **error)
{
    Txn *txn = txn_read(store);
    GPtrArray *queue = txn_structs(
        txn, &queued_alert_type,
        "SELECT id, kind, time, text AS detail, attempts, next_try"
        " FROM outbox JOIN alerts ON id = alert_id WHERE channel = ? ORDER BY next_try, id",
        channel);
    each_in (QueuedAlert, alert, queue) {
        Rows *rows = txn_rows(txn,
                              "SELECT id, title, count, archs FROM clusters"
                              " WHERE id = (SELECT cluster_id FROM alerts WHERE id = ?)",
                              alert->id);
        while (rows_next(rows))
            rows_read(rows, &alert_cluster_type, &alert->cluster);
    }
    return txn_end_with_list(txn, queue, error);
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
