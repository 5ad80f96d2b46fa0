#include "controller/store/cross_checks.h"

#include "controller/store/sql_enums.h"
#include "controller/store/txn.h"
#include "jobs/run.h"

bool store_cross_check_load(Store *store, FailureId failure, CrossCheck *check, GError **error)
{
    Txn *txn = txn_read(store);
    Rows *row = txn_rows(
        txn,
        "SELECT engine, hits, passes, others, control_hits, control_runs"
        " FROM cross_checks WHERE ?2 IN (job, '') AND cluster_id ="
        "  (SELECT cluster_id FROM failures WHERE id = ?1) AND (SELECT signature_id FROM failures"
        "   WHERE id = anchor_id) = (SELECT signature_id FROM failures WHERE id = ?1) ORDER BY id",
        failure, &check->job.hex[0]);
    while (rows_next(row))
        rows_read(row, &cross_check_type, check);
    return txn_end(txn, error);
}

bool store_cross_check_save(Store *store, FailureId failure, const CrossCheck *check,
                            GError **error)
{
    Txn *txn = txn_write(store);
    txn_run(txn,
            "REPLACE INTO cross_checks SELECT NULL, id, cluster_id, ?2, ?3, ?4, ?5, ?6, ?7, ?8, "
            "?9, ?10, ?11"
            " FROM failures WHERE id = ?1 AND (?5 > 0"
            "  OR NOT EXISTS (SELECT 1 FROM cross_checks WHERE anchor_id = ?1 AND hits > 0))",
            failure, &check->job.hex[0], check->cell, check->engine, check->hits, check->passes,
            check->others, check->control_hits, check->control_runs, check->finished,
            check->problem);
    return txn_end(txn, error);
}

/* A bit for each engine on which this farm has seen it. */
static unsigned engines_seen(Txn *txn, ClusterId cluster)
{
    return (unsigned)txn_int(txn,
                             "SELECT sum(DISTINCT 1 << engine) FROM sightings"
                             " WHERE cluster_id = ? AND engine != " SQL_ENGINE_IMPORTED,
                             cluster);
}

static bool needs_reordering(Txn *txn, ClusterId cluster)
{
    return txn_int(txn,
                   "SELECT count(*) FROM recipes"
                   " WHERE cluster_id = ? AND json_extract(race, '$.missing_barrier') IS NOT NULL",
                   cluster) > 0;
}

bool store_cross_check_needs_hardware(Store *store, ClusterId cluster, bool *needs, GError **error)
{
    Txn *txn = txn_read(store);
    *needs = needs_reordering(txn, cluster);
    return txn_end(txn, error);
}

GArray *store_cross_checks_due(Store *store, Micros since, GError **error)
{
    g_autoptr(GArray) due = g_array_new(FALSE, FALSE, sizeof(ClusterId));
    Txn *txn = txn_read(store);
    Rows *rows = txn_rows(txn,
                          "SELECT id FROM clusters WHERE state = 'open' AND merged_into IS NULL"
                          " AND count > 0 AND last_seen > ?"
                          " AND id NOT IN (SELECT cluster_id FROM cross_checks WHERE finished)"
                          " ORDER BY count DESC LIMIT 100",
                          since);
    while (rows_next(rows)) {
        ClusterId cluster = rows_int(rows, 0);
        unsigned engines = engines_seen(txn, cluster);
        if (engines && !cross_check_engines_confirm(engines))
            g_array_append_val(due, cluster);
    }
    return txn_end(txn, error) ? g_steal_pointer(&due) : NULL;
}

bool store_cross_check_pick(Store *store, ClusterId cluster, unsigned archs, FailureId *failure,
                            GError **error)
{
    Txn *txn = txn_read(store);
    /* The earliest failure of the latest commit, so that a later check picks the same job and adds
     * to its counts. */
    *failure = txn_int(txn,
                       "SELECT failures.id FROM failures JOIN runs ON runs.id = run_id"
                       " JOIN cells ON cells.id = cell_id"
                       " WHERE cluster_id = ? AND job_id IS NOT NULL"
                       " ORDER BY purpose = ? DESC, ? >> arch & 1 DESC, commit_id DESC, stalls,"
                       " failures.id LIMIT 1",
                       cluster, PURPOSE_SEARCH, archs);
    return txn_end(txn, error);
}

CrossCheckResult *store_cross_check_result(Store *store, ClusterId cluster, GError **error)
{
    Txn *txn = txn_read(store);
    CrossCheck *check = txn_struct(
        txn, &cross_check_type,
        "SELECT cell, engine, hits, passes, others, control_hits, control_runs, problem"
        " FROM cross_checks WHERE cluster_id = ? ORDER BY hits > 0 DESC, id DESC LIMIT 1",
        cluster);
    CrossCheckResult *result =
        cross_check_result_new(engines_seen(txn, cluster), check, needs_reordering(txn, cluster));
    return txn_end_with_struct(txn, &cross_check_result_type, result, error);
}
