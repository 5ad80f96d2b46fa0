#include "controller/store/bisections.h"

#include "controller/store/sql_enums.h"
#include "controller/store/txn.h"
#include "jobs/run.h"

enum {
    MOST_SEARCHED_COMMITS = 200
};

#define TIME_SPENT "(SELECT total(time) FROM bisection_counts WHERE bisection_id = b.id)"

STRUCT_TYPE(BisectionSetup, bisection_setup, FIELD(BisectionSetup, failure),
            FIELD(BisectionSetup, older), FIELD(BisectionSetup, newer));

STRUCT_TYPE(FailingCommit, failing_commit, FIELD(FailingCommit, sha),
            FIELD(FailingCommit, revisions));

STRUCT_TYPE(ClusterSighting, cluster_sighting, FIELD(ClusterSighting, cluster),
            FIELD(ClusterSighting, runs), FIELD(ClusterSighting, failure));

static void read_setup(Txn *txn, Rows *row, int column, BisectionSetup *setup)
{
    g_autoptr(json_t) json = rows_parse(row, column);
    GError *error = NULL;
    g_autofree BisectionSetup *stored = struct_from_json(&bisection_setup_type, json, &error);
    if (!stored) {
        txn_fail(txn, error);
        return;
    }
    bisection_setup_clear(setup);
    *setup = *stored;
}

BisectionId store_bisection_open(Store *store, const BisectionKey *key, BisectionSetup *setup,
                                 GError **error)
{
    g_autoptr(json_t) json = setup ? struct_to_json(&bisection_setup_type, setup) : json_object();
    g_autofree char *offered = json_to_text(json);
    Txn *txn = txn_write(store);
    /* A bisection whose failure has moved to another cluster does not count as found. */
    txn_run(txn, "UPDATE bisections SET key = key || ' ' || id WHERE key = ? AND cluster_id != ?",
            key->key, key->cluster);
    BisectionId stale = txn_int(txn,
                                "SELECT id FROM bisections WHERE key = ? AND (? OR finished AND (?"
                                " OR json_extract(report, '$.culprit') IS NULL AND "
                                "json_extract(report, '$.verdict') != 'ambiguous'))",
                                key->key, key->restart, key->restart_finished);
    txn_run(txn, "DELETE FROM bisection_counts WHERE bisection_id = ?", stale);
    txn_run(txn, "DELETE FROM bisections WHERE id = ?", stale);
    txn_run(txn,
            "INSERT INTO bisections (key, cluster_id, fix, setup, updated, anchor_id)"
            " VALUES (?, nullif(?, 0), ?, ?, ?, nullif(?, 0)) ON CONFLICT DO NOTHING",
            key->key, key->cluster, key->fix, offered, clock_wall(), setup ? setup->failure : 0);

    BisectionId id = 0;
    Rows *row = txn_rows(txn, "SELECT id, setup FROM bisections WHERE key = ?", key->key);
    while (rows_next(row)) {
        id = rows_int(row, 0);
        if (setup)
            read_setup(txn, row, 1, setup);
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

GPtrArray *store_bisection_counts(Store *store, BisectionId bisection, GError **error)
{
    Txn *txn = txn_read(store);
    GPtrArray *counts =
        txn_structs(txn, &point_counts_type,
                    "SELECT point, series, phase, hits, passes, others, builds, time, problem"
                    " FROM bisection_counts WHERE bisection_id = ? ORDER BY series",
                    bisection);
    return txn_end_with_list(txn, counts, error);
}

GPtrArray *store_bisection_search_counts(Store *store, ClusterId cluster, CellId cell,
                                         GError **error)
{
    Txn *txn = txn_read(store);
    GPtrArray *counts = txn_structs(
        txn, &point_counts_type,
        "WITH hits AS (SELECT commit_id, stalls, sum(failed) AS hits FROM search_failures"
        "  WHERE cluster_id = ?1 AND cell_id = ?2 AND NOT flagged GROUP BY 1, 2),"
        " passes AS (SELECT commit_id, stalls, sum(runs - failed) AS passes FROM search_counts"
        "  WHERE cell_id = ?2 AND NOT flagged GROUP BY 1, 2)"
        " SELECT * FROM (SELECT sha AS point, iif(stalls, 'stalls', 'plain') AS series,"
        "  coalesce(hits, 0) AS hits, passes"
        "  FROM passes LEFT JOIN hits USING (commit_id, stalls) JOIN commits ON id = commit_id"
        "  WHERE sha != '' AND folder = ''"
        "  ORDER BY hits.hits > 0 DESC, passes DESC LIMIT ?3)"
        " ORDER BY series",
        cluster, cell, MOST_SEARCHED_COMMITS);
    return txn_end_with_list(txn, counts, error);
}

/* If a cluster holds several bugs, the bisection may end at another bug than it started from. So it
 * is attached to a failure on SHA, the failing side of the change. */
static void anchor_to_failure_on(Txn *txn, BisectionId bisection, const char *sha)
{
    txn_run(txn,
            "UPDATE bisections SET anchor_id = coalesce((SELECT iif(same, anchor_id, id) FROM ("
            "  SELECT f.id, f.signature_id = anchor.signature_id AS same FROM failures anchor"
            "  JOIN failures f USING (cluster_id) JOIN runs ON runs.id = f.run_id"
            "  JOIN commits ON commits.id = commit_id WHERE anchor.id = bisections.anchor_id AND "
            "sha = ?2"
            "  AND cell_id = (SELECT cell_id FROM runs WHERE id = anchor.run_id)"
            "  ORDER BY same DESC, f.id DESC LIMIT 1)), anchor_id) WHERE id = ?1",
            bisection, sha);
}

bool store_bisection_save_report(Store *store, BisectionId bisection, const BisectionReport *report,
                                 GError **error)
{
    g_autoptr(json_t) json = struct_to_json(&bisection_report_type, report);
    g_autofree char *text = json_to_text(json);
    Txn *txn = txn_write(store);
    txn_run(txn, "UPDATE bisections SET report = ?, updated = ?, finished = ? WHERE id = ?", text,
            clock_wall(), report->finished, bisection);
    if (report->culprit)
        anchor_to_failure_on(txn, bisection,
                             report->fix ? report->details->parent.commit : report->culprit);
    if (report->culprit)
        txn_run(txn,
                "INSERT INTO alerts (kind, cluster_id, key, time, text)"
                " SELECT 'culprit', cluster_id, ?, updated, ? FROM bisections"
                " WHERE id = ? AND cluster_id IS NOT NULL ON CONFLICT DO NOTHING",
                report->culprit, report->summary, bisection);
    return txn_end(txn, error);
}

static BisectionReport *best_report(Txn *txn, ClusterId cluster, bool fix)
{
    Rows *row =
        txn_rows(txn,
                 "SELECT report FROM bisections WHERE fix = ?2 AND report IS NOT NULL"
                 " AND cluster_id = ?1"
                 " ORDER BY json_extract(report, '$.culprit') IS NULL, updated DESC LIMIT 1",
                 cluster, fix);
    if (!rows_next(row))
        return NULL;
    g_autoptr(json_t) json = rows_parse(row, 0);
    GError *error = NULL;
    BisectionReport *report = bisection_report_from_json(json, &error);
    if (report)
        report->cluster = cluster;
    else
        txn_fail(txn, error);
    return report;
}

bool store_cluster_bisections(Store *store, ClusterId cluster, ClusterBisections *found,
                              GError **error)
{
    Txn *txn = txn_read(store);
    found->bisection = best_report(txn, cluster, false);
    found->fix = best_report(txn, cluster, true);
    return txn_end(txn, error);
}

bool store_bisection_last_failing(Store *store, ClusterId cluster, CellId cell,
                                  FailingCommit *found, GError **error)
{
    Txn *txn = txn_read(store);
    Rows *row =
        txn_rows(txn,
                 "SELECT sha, (SELECT revisions FROM builds JOIN cells USING (arch, flavour)"
                 "  WHERE commit_id = commits.id AND cells.id = ?2) AS revisions"
                 " FROM commits WHERE sha != '' AND id IN (SELECT commit_id FROM failures"
                 "  JOIN runs ON runs.id = run_id WHERE cluster_id = ?1 AND cell_id = ?2"
                 "  AND purpose IN (?3, ?4)) ORDER BY time DESC, id DESC LIMIT 1",
                 cluster, cell, PURPOSE_SEARCH, PURPOSE_REPRO);
    while (rows_next(row))
        rows_read(row, &failing_commit_type, found);
    return txn_end(txn, error);
}

GPtrArray *store_bisection_sightings(Store *store, CellId cell, CommitId commit, Micros since,
                                     GError **error)
{
    Txn *txn = txn_read(store);
    GPtrArray *seen = txn_structs(
        txn, &cluster_sighting_type,
        "SELECT cluster_id AS cluster, count(DISTINCT run_id) AS runs,"
        " max(failures.id) AS failure FROM runs JOIN failures ON run_id = runs.id"
        " WHERE outcome != " SQL_OUTCOME_PASS " AND finished >= ? AND cell_id = ? AND commit_id = ?"
        " GROUP BY 1",
        since, cell, commit);
    return txn_end_with_list(txn, seen, error);
}

GArray *store_bisections_due(Store *store, Micros budget, GError **error)
{
    Txn *txn = txn_read(store);
    Rows *rows = txn_rows(
        txn,
        "SELECT id FROM clusters c WHERE state = 'open' AND merged_into IS NULL"
        " AND EXISTS (SELECT 1 FROM rate_cluster_days JOIN commits ON commits.id = commit_id"
        "  WHERE cluster_id = c.id AND failed > 0 AND sha != '')"
        " AND NOT EXISTS (SELECT 1 FROM bisections b WHERE cluster_id = c.id AND NOT fix"
        "  AND updated > (SELECT coalesce(max(time), 0) FROM alerts"
        "   WHERE cluster_id = c.id AND kind = 'reopened')"
        "  AND (finished OR " TIME_SPENT " >= ?))"
        " ORDER BY (SELECT total(" TIME_SPENT
        ") FROM bisections b WHERE cluster_id = c.id), count DESC"
        " LIMIT 100",
        budget);
    g_autoptr(GArray) due = g_array_new(FALSE, FALSE, sizeof(ClusterId));
    while (rows_next(rows)) {
        ClusterId cluster = rows_int(rows, 0);
        g_array_append_val(due, cluster);
    }
    return txn_end(txn, error) ? g_steal_pointer(&due) : NULL;
}

bool store_fix_search_is_over(Store *store, ClusterId cluster, const char *failing, Micros budget)
{
    Txn *txn = txn_read(store);
    bool over =
        txn_int(txn,
                "SELECT 1 FROM bisections b WHERE cluster_id = ? AND fix"
                " AND json_extract(setup, '$.older') = ? AND (finished OR " TIME_SPENT " >= ?)",
                cluster, failing, budget);
    return !txn_end(txn, NULL) || over;
}
