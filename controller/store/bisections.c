#include "controller/store/bisections.h"

#include "controller/store/sql_enums.h"
#include "controller/store/txn.h"
#include "jobs/run.h"

enum {
    HEAD_START_COMMITS = 200
};

#define SPENT "(SELECT total(time) FROM bisection_counts WHERE bisection_id = b.id)"

BisectionId store_bisection_open(Store *store, const BisectionKey *key, json_t **setup,
                                 GError **error)
{
    g_autofree char *offered = json_to_text(*setup);
    Txn *txn = txn_write(store);
    BisectionId stale =
        txn_int(txn,
                "SELECT id FROM bisections WHERE key = ? AND (? OR finished AND (?"
                " OR report ->> 'culprit' IS NULL AND report ->> 'verdict' != 'ambiguous'))",
                key->key, key->restart, key->restart_finished);
    txn_run(txn, "DELETE FROM bisection_counts WHERE bisection_id = ?", stale);
    txn_run(txn, "DELETE FROM bisections WHERE id = ?", stale);
    txn_run(txn,
            "INSERT INTO bisections (key, cluster_id, fix, setup, updated)"
            " VALUES (?, nullif(?, 0), ?, ?, ?) ON CONFLICT DO NOTHING",
            key->key, key->cluster, key->fix, offered, clock_wall());

    BisectionId id = 0;
    Rows *row = txn_rows(txn, "SELECT id, setup FROM bisections WHERE key = ?", key->key);
    while (rows_next(row)) {
        id = rows_int(row, 0);
        json_decref(*setup);
        *setup = rows_parse(row, 1);
    }
    return txn_end(txn, error) ? id : 0;
}

bool store_bisection_add(Store *store, BisectionId bisection, const PointCounts *counts,
                         GError **error)
{
    Txn *txn = txn_write(store);
    txn_run(txn, "UPDATE bisection_counts SET problem = NULL WHERE bisection_id = ? AND point = ?",
            bisection, counts->point);
    txn_run(txn,
            "INSERT INTO bisection_counts VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
            " ON CONFLICT DO UPDATE SET hits = hits + excluded.hits,"
            " passes = passes + excluded.passes, others = others + excluded.others,"
            " builds = builds + excluded.builds, time = time + excluded.time,"
            " problem = excluded.problem",
            bisection, counts->point, counts->series, counts->phase, counts->hits, counts->passes,
            counts->others, counts->builds, counts->time, counts->problem);
    return txn_end(txn, error);
}

static void counts_clear(void *data)
{
    PointCounts *counts = data;
    g_free(counts->point);
    g_free(counts->series);
    g_free(counts->problem);
}

/* Ends TXN. ROWS have the members of PointCounts, in order. */
static GArray *read_counts(Txn *txn, Rows *rows, GError **error)
{
    g_autoptr(GArray) list = g_array_new(FALSE, FALSE, sizeof(PointCounts));
    g_array_set_clear_func(list, counts_clear);
    while (rows_next(rows)) {
        PointCounts counts = {g_strdup(rows_text(rows, 0)),
                              g_strdup(rows_text(rows, 1)),
                              (Phase)rows_int(rows, 2),
                              rows_int(rows, 3),
                              rows_int(rows, 4),
                              rows_int(rows, 5),
                              rows_int(rows, 6),
                              rows_int(rows, 7),
                              g_strdup(rows_text(rows, 8))};
        g_array_append_val(list, counts);
    }
    return txn_end(txn, error) ? g_steal_pointer(&list) : NULL;
}

GArray *store_bisection_counts(Store *store, BisectionId bisection, GError **error)
{
    Txn *txn = txn_read(store);
    Rows *rows = txn_rows(txn,
                          "SELECT point, series, phase, hits, passes, others, builds, time, problem"
                          " FROM bisection_counts WHERE bisection_id = ? ORDER BY series",
                          bisection);
    return read_counts(txn, rows, error);
}

GArray *store_bisection_head_start(Store *store, ClusterId cluster, CellId cell, GError **error)
{
    Txn *txn = txn_read(store);
    Rows *rows = txn_rows(
        txn,
        "WITH hits AS (SELECT commit_id, stalls, sum(failed) AS hits FROM search_failures"
        "  WHERE cluster_id = ?1 AND cell_id = ?2 AND NOT flagged GROUP BY 1, 2),"
        " passes AS (SELECT commit_id, stalls, sum(runs - failed) AS passes FROM search_counts"
        "  WHERE cell_id = ?2 AND NOT flagged GROUP BY 1, 2)"
        " SELECT * FROM (SELECT sha, iif(stalls, 'stalls', 'plain') AS series, 0,"
        "  coalesce(hits, 0), passes, 0, 0, 0, NULL"
        "  FROM passes LEFT JOIN hits USING (commit_id, stalls) JOIN commits ON id = commit_id"
        "  WHERE sha != '' AND folder = '' ORDER BY hits > 0 DESC, passes DESC LIMIT ?3)"
        " ORDER BY series",
        cluster, cell, HEAD_START_COMMITS);
    return read_counts(txn, rows, error);
}

bool store_bisection_report(Store *store, BisectionId bisection, const json_t *report,
                            GError **error)
{
    g_autofree char *text = json_to_text(report);
    Txn *txn = txn_write(store);
    txn_run(txn, "UPDATE bisections SET report = ?, updated = ?, finished = ? WHERE id = ?", text,
            clock_wall(), json_is_true(json_object_get(report, "finished")), bisection);
    if (json_get_text(report, "culprit"))
        txn_run(txn,
                "INSERT INTO alerts (kind, cluster_id, key, time, text)"
                " SELECT 'culprit', cluster_id, ?, updated, ? FROM bisections"
                " WHERE id = ? AND cluster_id IS NOT NULL ON CONFLICT DO NOTHING",
                json_get_text(report, "culprit"), json_get_text(report, "summary"), bisection);
    return txn_end(txn, error);
}

bool store_bisection_describe(Store *store, ClusterId cluster, json_t *into, GError **error)
{
    Txn *txn = txn_read(store);
    for (int fix = 0; fix < 2; fix++) {
        Rows *row = txn_rows(txn,
                             "SELECT report FROM bisections WHERE fix = ?2 AND report IS NOT NULL"
                             " AND cluster_id IN"
                             "  (SELECT id FROM clusters WHERE id = ?1 OR merged_into = ?1)"
                             " ORDER BY report ->> 'culprit' IS NULL, updated DESC LIMIT 1",
                             cluster, fix);
        while (rows_next(row))
            json_object_set_new(into, fix ? "fix" : "bisection", rows_parse(row, 0));
    }
    return txn_end(txn, error);
}

json_t *store_bisection_last_failing(Store *store, ClusterId cluster, CellId cell, GError **error)
{
    Txn *txn = txn_read(store);
    json_t *last = txn_object(
        txn,
        "SELECT sha AS 'commit', (SELECT revisions FROM builds JOIN cells USING (arch, flavour)"
        "  WHERE commit_id = commits.id AND cells.id = ?2) AS revisions"
        " FROM commits WHERE sha != '' AND id IN (SELECT commit_id FROM failures"
        "  JOIN runs ON runs.id = run_id WHERE cluster_id = ?1 AND cell_id = ?2"
        "  AND purpose IN (?3, ?4)) ORDER BY time DESC, id DESC LIMIT 1",
        cluster, cell, PURPOSE_SEARCH, PURPOSE_REPRO);
    return txn_end_with(txn, last ?: json_object(), error);
}

json_t *store_bisection_sightings(Store *store, CellId cell, CommitId commit, Micros since,
                                  GError **error)
{
    Txn *txn = txn_read(store);
    json_t *seen = txn_json(
        txn,
        "SELECT cluster_id AS cluster, count(DISTINCT run_id) AS runs,"
        " max(failures.id) AS failure FROM runs JOIN failures ON run_id = runs.id"
        " WHERE outcome != " SQL_OUTCOME_PASS " AND finished >= ? AND cell_id = ? AND commit_id = ?"
        " GROUP BY 1",
        since, cell, commit);
    return txn_end_with(txn, seen, error);
}

json_t *store_bisections_due(Store *store, Micros budget, GError **error)
{
    Txn *txn = txn_read(store);
    json_t *due = txn_json(
        txn,
        "SELECT id AS cluster FROM clusters c WHERE state = 'open' AND merged_into IS NULL"
        " AND EXISTS (SELECT 1 FROM rate_cluster_days JOIN commits ON commits.id = commit_id"
        "  WHERE cluster_id = c.id AND failed > 0 AND sha != '')"
        " AND NOT EXISTS (SELECT 1 FROM bisections b WHERE cluster_id = c.id AND NOT fix"
        "  AND updated > (SELECT coalesce(max(time), 0) FROM alerts"
        "   WHERE cluster_id = c.id AND kind = 'reopened')"
        "  AND (finished OR " SPENT " >= ?))"
        " ORDER BY (SELECT total(" SPENT ") FROM bisections b WHERE cluster_id = c.id), count DESC"
        " LIMIT 100",
        budget);
    return txn_end_with(txn, due, error);
}

bool store_fix_search_is_over(Store *store, ClusterId cluster, const char *failing, Micros budget)
{
    Txn *txn = txn_read(store);
    bool over = txn_int(txn,
                        "SELECT 1 FROM bisections b WHERE cluster_id = ? AND fix"
                        " AND setup ->> 'older' = ? AND (finished OR " SPENT " >= ?)",
                        cluster, failing, budget);
    return !txn_end(txn, NULL) || over;
}
