#include "controller/store/trends.h"

#include "controller/model/news.h"
#include "controller/store/sql_enums.h"
#include "controller/store/txn.h"

#define SEARCH_RUN_COUNT                                                                           \
    "(SELECT coalesce(sum(passed + failed), 0) FROM totals WHERE purpose = " SQL_PURPOSE_SEARCH ")"
#define LAST_RUN "(SELECT max(finished) FROM runs)"

enum {
    LEAST_TO_REVIEW = 3, /* Fewer failures than this are never significant. */
    /* A flag ends on a day with enough runs to expect this many failures at the flagged rate, if
     * the worker has under a fifth of the expected number: for example, 5 where 30 were
     * expected. */
    ENOUGH_TO_RECOVER = 30,
};

/* A cluster with no new failures is reviewed again once the number of runs has grown by this
 * factor, or once a run finishes two hours after its last review. Idle time alone does not make it
 * due, or the morning's report would review every cluster again. */
static const double growth_to_review = 1.01;

GArray *store_due_reviews(Store *store, Micros before, GError **error)
{
    g_autoptr(GArray) clusters = g_array_new(false, false, sizeof(ClusterId));
    Txn *txn = txn_read(store);
    Rows *rows = txn_rows(txn,
                          "SELECT id FROM clusters c LEFT JOIN trends t ON cluster_id = id"
                          " WHERE merged_into IS NULL AND c.count >= ? AND (reviewed IS NULL"
                          "   OR reviewed NOT BETWEEN ? AND ? AND (t.count != c.count"
                          "     OR direction IS NOT 'stopped' AND " SEARCH_RUN_COUNT
                          "       > farm_runs * iif(reviewed < " LAST_RUN " - ?, 1, ?)))"
                          " ORDER BY t.count IS c.count, reviewed",
                          LEAST_TO_REVIEW, before, clock_wall(), 2 * HOUR, growth_to_review);
    while (rows_next(rows))
        g_array_append_val(clusters, (ClusterId){rows_int(rows, 0)});
    return txn_end(txn, error) ? g_steal_pointer(&clusters) : NULL;
}

int64_t store_cluster_failure_count(Store *store, ClusterId cluster)
{
    Txn *txn = txn_read(store);
    int64_t count = txn_int(txn, "SELECT count FROM clusters WHERE id = ?", cluster);
    txn_end(txn, NULL);
    return count;
}

/* An alert's key orders CommitDays well enough to tell whether two changes overlap. */
static int64_t alert_key(const CommitDay *commit_day)
{
    return commit_day->time + commit_day->day;
}

bool store_set_trend(Store *store, const Trend *trend, GError **error)
{
    static const char *const directions[] = {NULL, "rose", "stopped"};
    Txn *txn = txn_write(store);
    /* If it failed again during the review, it has not stopped. */
    bool outdated = trend->direction == TREND_STOPPED &&
                    store_cluster_failure_count(store, trend->cluster) != trend->count;
    TrendDirection direction = outdated ? TREND_STEADY : trend->direction;
    txn_run(txn,
            "REPLACE INTO trends VALUES (?, ?, " SEARCH_RUN_COUNT
            ", ?, ?, ?, nullif(?, 0), nullif(?, 0))",
            trend->cluster, clock_wall(), trend->count, directions[direction],
            direction ? trend->text : NULL, trend->from.commit, trend->to.commit);
    if (direction)
        txn_run(txn,
                "INSERT INTO alerts (kind, cluster_id, key, time, text) SELECT ?1, ?2, ?3, ?4, ?5"
                " WHERE NOT EXISTS (SELECT 1 FROM alerts"
                "   WHERE cluster_id = ?2 AND kind = ?1 AND key >= ?6) ON CONFLICT DO NOTHING",
                news_kind_name(direction == TREND_ROSE ? NEWS_REGRESSION : NEWS_GONE),
                trend->cluster, alert_key(direction == TREND_ROSE ? &trend->to : &trend->from),
                clock_wall(), trend->text, alert_key(&trend->from));
    return txn_end(txn, error);
}

STRUCT_TYPE(StoppedCluster, stopped_cluster, FIELD(StoppedCluster, cluster),
            FIELD(StoppedCluster, failing), FIELD(StoppedCluster, passing));

GPtrArray *store_stopped_clusters(Store *store, GError **error)
{
    Txn *txn = txn_read(store);
    GPtrArray *clusters = txn_structs(
        txn, &stopped_cluster_type,
        "SELECT c.id AS cluster, f.sha AS failing, p.sha AS passing FROM trends"
        " JOIN clusters c ON c.id = cluster_id JOIN commits f ON f.id = from_commit"
        " JOIN commits p ON p.id = to_commit WHERE direction = 'stopped' AND state != 'ignored'"
        " AND merged_into IS NULL AND f.sha != '' AND p.sha NOT IN ('', f.sha)");
    return txn_end_with_list(txn, clusters, error);
}

bool store_claim_worker_review(Store *store)
{
    Txn *txn = txn_read(store);
    bool due = txn_int(txn, "SELECT farm_runs != " SEARCH_RUN_COUNT " FROM worker_review");
    if (!txn_end(txn, NULL) || !due)
        return false;
    txn = txn_write(store);
    txn_run(txn, "UPDATE worker_review SET farm_runs = " SEARCH_RUN_COUNT);
    return txn_end(txn, NULL);
}

GHashTable *store_worker_samples(Store *store, GError **error)
{
    g_autoptr(GHashTable) workers =
        g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    Txn *txn = txn_read(store);
    Rows *rows =
        txn_rows(txn,
                 "WITH failing AS (SELECT DISTINCT cell_id, day FROM counts"
                 "   WHERE failed > 0 AND purpose = " SQL_PURPOSE_SEARCH " AND stalls IN (0, 1)"
                 "     AND day > (SELECT max(day) FROM rate_days) - ?"
                 "     AND (SELECT count(*) FROM workers) > 1),"
                 " each_worker AS (SELECT cell_id, day, commit_id, engine, stalls, worker_id,"
                 "     sum(runs) AS runs, sum(failed) AS failed"
                 "   FROM failing CROSS JOIN search_counts USING (cell_id, day) WHERE NOT flagged"
                 "   GROUP BY cell_id, day, commit_id, engine, stalls, worker_id)"
                 " SELECT worker_id, day, failed, runs, sum(failed) OVER alike - failed,"
                 "   sum(runs) OVER alike - runs FROM each_worker"
                 " WINDOW alike AS (PARTITION BY cell_id, day, commit_id, engine, stalls)",
                 WORKER_REVIEW_DAYS);
    while (rows_next(rows)) {
        void *worker = GSIZE_TO_POINTER(rows_int(rows, 0));
        WorkerSample sample = {
            (int)rows_int(rows, 1),
            {rows_int(rows, 2), rows_int(rows, 3), rows_int(rows, 4), rows_int(rows, 5)},
        };
        if (!g_hash_table_contains(workers, worker))
            g_hash_table_insert(workers, worker, g_array_new(false, false, sizeof sample));
        g_array_append_val(g_hash_table_lookup(workers, worker), sample);
    }
    return txn_end(txn, error) ? g_steal_pointer(&workers) : NULL;
}

bool store_flag_worker(Store *store, WorkerId worker, int first_day, const char *reason,
                       GError **error)
{
    Txn *txn = txn_write(store);
    /* One worker's flags never overlap, or their runs would be taken out twice. */
    txn_run(
        txn,
        "INSERT INTO worker_flags (worker_id, first_day, rate, reason)"
        " SELECT ?1, max(?2, coalesce((SELECT max(last_day) + 1 FROM worker_flags"
        "     WHERE worker_id = ?1), 0)),"
        "   (SELECT total(failed) / max(total(runs), 1) FROM rate_workers"
        "     WHERE worker_id = ?1 AND day >= ?2), ?3"
        " WHERE NOT EXISTS (SELECT 1 FROM worker_flags WHERE worker_id = ?1 AND last_day IS NULL)",
        worker, first_day, reason);
    return txn_end(txn, error);
}

bool store_clear_recovered_workers(Store *store, GError **error)
{
    Txn *txn = txn_write(store);
    txn_run(
        txn,
        "UPDATE worker_flags SET last_day = good.day - 1 FROM ("
        "   SELECT worker_id, first_day, day"
        "   FROM worker_flags f JOIN rate_workers USING (worker_id)"
        "   WHERE last_day IS NULL AND day > first_day"
        "     AND day = (SELECT max(day) FROM rate_workers WHERE worker_id = f.worker_id)"
        "   GROUP BY worker_id HAVING sum(runs) * rate >= ? AND 5 * sum(failed) < sum(runs) * rate"
        " ) good WHERE worker_flags.worker_id = good.worker_id"
        "   AND worker_flags.first_day = good.first_day",
        ENOUGH_TO_RECOVER);
    return txn_end(txn, error);
}

GPtrArray *store_flagged_workers(Store *store, GError **error)
{
    Txn *txn = txn_read(store);
    GPtrArray *workers =
        txn_structs(txn, &flagged_worker_type,
                    "SELECT name AS worker, date(first_day * 86400, 'unixepoch') AS since, reason"
                    " FROM worker_flags JOIN workers ON id = worker_id WHERE last_day IS NULL");
    return txn_end_with_list(txn, workers, error);
}
