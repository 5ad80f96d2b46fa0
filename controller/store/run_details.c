#include "controller/store/run_details.h"

#include "base/error.h"
#include "controller/store/sql_enums.h"
#include "controller/store/txn.h"

#define SELECT_RUN_SUMMARY                                                                         \
    "SELECT runs.id, test, arch, config, flavour, outcome, reason, purpose, stalls, finished,"     \
    " (SELECT sha FROM commits WHERE id = commit_id) AS 'commit'"

enum {
    RECENT_RUNS = 8,
    MOST_FAILURES = 50,
};

STRUCT_TYPE(RunSummary, run_summary, FIELD(RunSummary, id), FIELD(RunSummary, test),
            ENUM_FIELD(RunSummary, arch, arch_name, ARCH_COUNT), FIELD(RunSummary, config),
            FIELD(RunSummary, flavour),
            ENUM_FIELD(RunSummary, outcome, outcome_name, OUTCOME_COUNT), FIELD(RunSummary, reason),
            ENUM_FIELD(RunSummary, purpose, purpose_name, PURPOSE_COUNT), FIELD(RunSummary, stalls),
            FIELD(RunSummary, finished), FIELD(RunSummary, commit));

STRUCT_TYPE(ClusteredFailure, clustered_failure,
            FIELD(ClusteredFailure, cluster, .key = "id", .as_id = true),
            FIELD(ClusteredFailure, title), FIELD(ClusteredFailure, case_name, .key = "case"),
            FIELD(ClusteredFailure, log_line, .key = "line", .null_if_zero = true));

STRUCT_TYPE(RunDetails, run_details,
            STRUCT_FIELD(RunDetails, summary, RunSummary, run_summary_type, .flat = true),
            FIELD(RunDetails, subject), FIELD(RunDetails, worker),
            ENUM_FIELD(RunDetails, engine, engine_kind_name, ENGINE_COUNT), FIELD(RunDetails, warm),
            FIELD(RunDetails, seed, .as_id = true), FIELD(RunDetails, wall), FIELD(RunDetails, cpu),
            LIST_FIELD(RunDetails, failures, clustered_failure_type));

GPtrArray *store_cluster_runs(Store *store, ClusterId cluster, GError **error)
{
    Txn *txn = txn_read(store);
    GPtrArray *runs =
        txn_structs(txn, &run_summary_type,
                    SELECT_RUN_SUMMARY
                    " FROM runs JOIN cells ON cells.id = cell_id WHERE runs.id IN"
                    " (SELECT run_id FROM failures WHERE cluster_id = ? ORDER BY id DESC LIMIT ?)"
                    " ORDER BY finished DESC",
                    cluster, RECENT_RUNS);
    return txn_end_with_list(txn, runs, error);
}

GPtrArray *store_test_runs(Store *store, const char *test, GError **error)
{
    Txn *txn = txn_read(store);
    GPtrArray *runs = txn_structs(
        txn, &run_summary_type,
        SELECT_RUN_SUMMARY
        " FROM cells CROSS JOIN runs WHERE test = ?1 AND runs.id IN"
        " (SELECT id FROM runs WHERE cell_id = cells.id AND outcome != " SQL_OUTCOME_PASS
        "   ORDER BY id DESC LIMIT ?2) ORDER BY finished DESC LIMIT ?2",
        test, RECENT_RUNS);
    return txn_end_with_list(txn, runs, error);
}

RunDetails *store_run_details(Store *store, RunId run, GError **error)
{
    Txn *txn = txn_read(store);
    RunDetails *details = txn_struct(
        txn, &run_details_type,
        SELECT_RUN_SUMMARY
        ", (SELECT subject FROM commits WHERE id = commit_id) AS subject,"
        " (SELECT name FROM workers WHERE id = worker_id) AS worker, engine, warm, seed, wall, cpu"
        " FROM runs JOIN cells ON cells.id = cell_id WHERE runs.id = ?",
        run);
    if (details)
        details->failures = txn_structs(
            txn, &clustered_failure_type,
            "SELECT c.id AS cluster, title, case_name,"
            " json_extract(json, '$.findings[0].log_line') AS log_line FROM failures f"
            " JOIN clusters c ON c.id = cluster_id JOIN evidence e ON e.id = evidence_id"
            " WHERE run_id = ? ORDER BY f.id LIMIT ?",
            run, MOST_FAILURES);
    else
        txn_fail(txn, g_error_new(FARM_ERROR, ERROR_NOT_FOUND,
                                  "run %" G_GINT64_FORMAT " is not in the store", run));
    return txn_end_with_struct(txn, &run_details_type, details, error);
}
