#include "controller/store/status.h"

#include "controller/store/clusters.h"
#include "controller/store/txn.h"

enum {
    MOST_REASONS = 50
};

STRUCT_TYPE(LatestCommit, latest_commit, FIELD(LatestCommit, sha), FIELD(LatestCommit, subject));

STRUCT_TYPE(UntestedCells, untested_cells, FIELD(UntestedCells, reason),
            FIELD(UntestedCells, cells), FIELD(UntestedCells, example));

STRUCT_TYPE(StoreStatus, store_status,
            STRUCT_FIELD(StoreStatus, counts, RunCounts, run_counts_type, .flat = true),
            FIELD(StoreStatus, cpu_seconds), FIELD(StoreStatus, follow_up_runs),
            FIELD(StoreStatus, cells),
            LIST_FIELD(StoreStatus, states, state_count_type, .hidden = true),
            FIELD(StoreStatus, last_run, .null_if_zero = true),
            STRUCT_FIELD(StoreStatus, commit, LatestCommit, latest_commit_type),
            LIST_FIELD(StoreStatus, not_tested, untested_cells_type));

StoreStatus *store_status(Store *store, GError **error)
{
    Txn *txn = txn_read(store);
    StoreStatus *status =
        txn_struct(txn, &store_status_type,
                   "SELECT sum(passed + failed + skipped + infra) AS runs, sum(passed) AS passed,"
                   " sum(failed) AS failed, sum(skipped) AS skipped, sum(infra) AS infra_errors,"
                   " total(cpu) / 1e6 AS cpu_seconds,"
                   " (SELECT sum(passed + failed + skipped + infra) FROM totals"
                   "  WHERE purpose NOT IN (?1, ?2)) AS follow_up_runs,"
                   " (SELECT count(*) FROM cells) AS cells,"
                   " (SELECT finished FROM runs ORDER BY id DESC LIMIT 1) AS last_run"
                   " FROM totals WHERE purpose IN (?1, ?2)",
                   PURPOSE_SEARCH, PURPOSE_REPRO);
    if (status) {
        status->states = store_cluster_states(store, NULL);
        status->commit =
            txn_struct(txn, &latest_commit_type,
                       "SELECT sha, subject FROM commits"
                       " WHERE sha != '' AND NOT local ORDER BY time DESC, id LIMIT 1");
        status->not_tested =
            txn_structs(txn, &untested_cells_type,
                        "SELECT untested AS reason, count(*) AS cells,"
                        " test || '/' || arch_name(arch) || '/' || config AS example"
                        " FROM cells WHERE untested IS NOT NULL"
                        " GROUP BY untested ORDER BY cells DESC LIMIT ?",
                        MOST_REASONS);
    }
    return txn_end_with_struct(txn, &store_status_type, status, error);
}
