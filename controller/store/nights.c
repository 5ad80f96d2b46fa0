#include "controller/store/nights.h"

#include "controller/store/sql_enums.h"
#include "controller/store/txn.h"
#include "jobs/run.h"

enum {
    CELLS_NAMED = 1000
};

#define CELL_NAME                                                                                  \
    "test || '/' || arch_name(arch) || '/' || config"                                              \
    " || iif(flavour = 'default', '', '/' || flavour)"

/* The failures in search runs from ?1 to ?2, but for those of flagged workers. */
#define NIGHT_FAILURES                                                                             \
    " FROM runs r INDEXED BY runs_not_passed_by_time CROSS JOIN failures f ON run_id = r.id"       \
    " JOIN cells ON cells.id = cell_id WHERE outcome != " SQL_OUTCOME_PASS                         \
    " AND finished BETWEEN ?1 AND ?2 AND purpose = " SQL_PURPOSE_SEARCH                            \
    " AND NOT EXISTS (SELECT 1 FROM flagged_days d WHERE d.worker_id = r.worker_id"                \
    "   AND finished / 86400000000 BETWEEN first_day AND last_day)"

/* The cells that the runs since ?1 were meant to cover. */
#define PLANNED                                                                                    \
    " FROM cells LEFT JOIN cell_history ON cell_id = id WHERE (planned >= ?1 OR last_run >= ?1)"

STRUCT_TYPE(NightCluster, night_cluster, FIELD(NightCluster, id), FIELD(NightCluster, title),
            FIELD(NightCluster, is_new),
            STRUCT_FIELD(NightCluster, failures, NightFailures, night_failures_type, .flat = true));

Micros store_night_start(Store *store, Micros since)
{
    Txn *txn = txn_read(store);
    Micros start = txn_int(txn,
                           "SELECT ifnull(min(span), ?1) FROM folded_runs"
                           " WHERE span > ?1 - ?2 AND span < ?1 AND last >= ?1",
                           since, DAY);
    return txn_end(txn, NULL) ? start : since;
}

/* Passes are all the runs minus those that did not pass, since both of those come from an index. */
static const char night_counts[] =
    "SELECT passed + failed + skipped + infra AS runs, passed, failed, skipped,"
    " infra AS infra_errors FROM (SELECT sum(passed) AS passed, sum(failed) AS failed,"
    "  sum(skipped) AS skipped, sum(infra) AS infra FROM ("
    "   SELECT (SELECT count(*) FROM runs WHERE finished BETWEEN ?1 AND ?2 AND purpose "
    "= " SQL_PURPOSE_SEARCH ")"
    "     - count(*) AS passed,"
    "    count(*) FILTER (WHERE outcome < " SQL_OUTCOME_SKIP ") AS failed,"
    "    count(*) FILTER (WHERE outcome = " SQL_OUTCOME_SKIP ") AS skipped,"
    "    count(*) FILTER (WHERE outcome = " SQL_OUTCOME_INFRA ") AS infra"
    "   FROM runs INDEXED BY runs_not_passed_by_time"
    "   WHERE outcome != " SQL_OUTCOME_PASS
    " AND finished BETWEEN ?1 AND ?2 AND purpose = " SQL_PURPOSE_SEARCH
    "   UNION ALL SELECT passed, 0, skipped, infra FROM folded_runs WHERE span BETWEEN ?1 AND ?2))";

/* The cells that had no turn are the planned ones minus those that ran, which is faster than
 * looking up each one's history. */
static const char untested_counts[] =
    "SELECT * FROM (SELECT untested AS reason, count(*) AS count" PLANNED
    "  AND untested IS NOT NULL GROUP BY untested"
    " UNION ALL SELECT NULL,"
    "  (SELECT count(*) FROM cells WHERE planned >= ?1 AND untested IS NULL)"
    "  - (SELECT count(*) FROM cell_history CROSS JOIN cells ON id = cell_id"
    "     WHERE last_run >= ?1 AND planned >= ?1 AND untested IS NULL))"
    " WHERE count > 0 ORDER BY count DESC";

/* REASON is NULL for the cells that had no turn. */
static GStrv name_untested_cells(Txn *txn, Micros since, const char *reason)
{
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    Rows *cells = txn_rows(txn,
                           reason ? "SELECT " CELL_NAME PLANNED " AND untested = ?2 LIMIT ?3"
                                  : "SELECT " CELL_NAME PLANNED " AND untested IS ?2"
                                    " AND ifnull(last_run, 0) < ?1 LIMIT ?3",
                           since, reason, CELLS_NAMED);
    while (rows_next(cells))
        g_strv_builder_add(names, rows_text(cells, 0));
    return g_strv_builder_end(names);
}

static GPtrArray *read_untested(Txn *txn, Micros since)
{
    GPtrArray *groups = struct_list_new(&untested_group_type);
    for (Rows *rows = txn_rows(txn, untested_counts, since); rows_next(rows);) {
        const char *reason = rows_text(rows, 0);
        UntestedGroup *group = struct_list_add(&untested_group_type, groups);
        group->reason = g_strdup(reason ?: NIGHT_NO_TURN);
        group->count = rows_int(rows, 1);
        group->cells = name_untested_cells(txn, since, reason);
    }
    return groups;
}

NightCoverage *store_night_coverage(Store *store, Micros since, Micros until, GError **error)
{
    Txn *txn = txn_read(store);
    NightCoverage *coverage = txn_struct(txn, &night_coverage_type, night_counts, since, until);
    if (coverage)
        coverage->untested =
            until == UNTIL_NOW ? read_untested(txn, since) : struct_list_new(&untested_group_type);
    return txn_end_with_struct(txn, &night_coverage_type, coverage, error);
}

/* A cluster is new if it had not failed on the branch before. So one that fails only with a local
 * patch stays new, however often the patch is tried. */
static const char night_clusters[] =
    "SELECT c.id, title, state, ticket, seen.count,"
    " seen.archs, test, tests, quarantined,"
    " state = 'open' AND (first_seen >= ?1 OR ifnull("
    "   (SELECT time >= ?1 FROM alerts WHERE cluster_id = c.id AND kind = 'new'),"
    "   NOT EXISTS (SELECT 1 FROM rate_cluster_days WHERE cluster_id = c.id AND failed > 0))"
    "   AND NOT EXISTS (SELECT 1 FROM rate_cluster_days"
    "     WHERE cluster_id = c.id AND failed > 0 AND day < ?1 / 86400000000)) AS is_new"
    " FROM (SELECT cluster_id, count(DISTINCT r.id) AS count, sum(DISTINCT 1 << arch) AS archs,"
    "   min(test) AS test, count(DISTINCT test) AS tests,"
    "   min(quarantined) AS quarantined" NIGHT_FAILURES " GROUP BY cluster_id) seen"
    " JOIN clusters c ON c.id = cluster_id ORDER BY seen.count DESC, c.id";

GPtrArray *store_night_clusters(Store *store, Micros since, Micros until, GError **error)
{
    Txn *txn = txn_read(store);
    return txn_end_with_list(
        txn, txn_structs(txn, &night_cluster_type, night_clusters, since, until), error);
}

static const char night_tests[] =
    "SELECT test, ifnull(runs, 0) AS runs, ifnull(seconds, 0.0) AS seconds,"
    " quarantined, untested, clusters"
    " FROM (SELECT test, max(quarantined) AS quarantined, max(untested) AS untested" PLANNED
    "  GROUP BY test)"
    " LEFT JOIN (SELECT test, sum(runs) AS runs, total(wall) / 1e6 AS seconds FROM ("
    "   SELECT test, outcome < " SQL_OUTCOME_SKIP
    " AS runs, wall FROM runs JOIN cells ON cells.id = cell_id"
    "   WHERE finished >= ?1 AND purpose = " SQL_PURPOSE_SEARCH
    "   UNION ALL SELECT test, passed, wall FROM folded_runs WHERE span >= ?1)"
    "  GROUP BY test) USING (test)"
    " LEFT JOIN (SELECT test,"
    "  json_group_array(DISTINCT CAST(cluster_id AS TEXT)) AS clusters" NIGHT_FAILURES
    "  GROUP BY test) USING (test) ORDER BY test";

GPtrArray *store_night_tests(Store *store, Micros since, GError **error)
{
    Txn *txn = txn_read(store);
    return txn_end_with_list(txn, txn_structs(txn, &night_test_type, night_tests, since, UNTIL_NOW),
                             error);
}

bool store_night_ran_a_test(Store *store, Micros since)
{
    Txn *txn = txn_read(store);
    bool ran = txn_int(txn,
                       "SELECT 1 FROM runs JOIN cells ON cells.id = cell_id WHERE finished >= ?"
                       " AND purpose = " SQL_PURPOSE_SEARCH " AND outcome < " SQL_OUTCOME_SKIP
                       " AND test != '" BUILD_TEST "' LIMIT 1",
                       since);
    return txn_end(txn, NULL) && ran;
}

GStrv store_quarantined_tests(Store *store, GError **error)
{
    g_autoptr(GStrvBuilder) tests = g_strv_builder_new();
    Txn *txn = txn_read(store);
    Rows *rows = txn_rows(txn, "SELECT DISTINCT test FROM cells WHERE quarantined");
    while (rows_next(rows))
        g_strv_builder_add(tests, rows_text(rows, 0));
    return txn_end(txn, error) ? g_strv_builder_end(tests) : NULL;
}
