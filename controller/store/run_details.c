#include "controller/store/run_details.h"

#include "base/error.h"
#include "controller/model/night.h"
#include "controller/store/rate_sql.h"
#include "controller/store/sql_enums.h"

#define SELECT_RUN_SUMMARY                                                                         \
    "SELECT runs.id, test, arch, config, flavour, outcome, reason, purpose, stalls, finished,"     \
    " (SELECT sha FROM commits WHERE id = commit_id) AS 'commit'"

STRUCT_TYPE(RunSummary, run_summary, FIELD(RunSummary, id), FIELD(RunSummary, test),
            ENUM_FIELD(RunSummary, arch, arch_name, ARCH_COUNT), FIELD(RunSummary, config),
            FIELD(RunSummary, flavour),
            ENUM_FIELD(RunSummary, outcome, outcome_name, OUTCOME_COUNT), FIELD(RunSummary, reason),
            ENUM_FIELD(RunSummary, purpose, purpose_name, PURPOSE_COUNT), FIELD(RunSummary, stalls),
            FIELD(RunSummary, finished), FIELD(RunSummary, commit),
            FIELD(RunSummary, failure, .as_id = true, .omit_if_zero = true),
            FIELD(RunSummary, case_name, .key = "case", .omit_if_zero = true));

STRUCT_TYPE(RunList, run_list, LIST_FIELD(RunList, runs, run_summary_type),
            FIELD(RunList, total, .key = "run_count"));

STRUCT_TYPE(ClusteredFailure, clustered_failure, FIELD(ClusteredFailure, failure, .as_id = true),
            FIELD(ClusteredFailure, cluster, .key = "id", .as_id = true),
            FIELD(ClusteredFailure, title), FIELD(ClusteredFailure, case_name, .key = "case"),
            FIELD(ClusteredFailure, log_line, .key = "line", .null_if_zero = true));

STRUCT_TYPE(RunExecution, run_execution,
            ENUM_FIELD(RunExecution, engine, engine_kind_name, ENGINE_COUNT),
            FIELD(RunExecution, warm), FIELD(RunExecution, seed, .as_id = true),
            FIELD(RunExecution, wall), FIELD(RunExecution, cpu));

STRUCT_TYPE(RunDetails, run_details,
            STRUCT_FIELD(RunDetails, summary, RunSummary, run_summary_type, .flat = true),
            FIELD(RunDetails, subject), FIELD(RunDetails, worker), FIELD(RunDetails, imported),
            STRUCT_FIELD(RunDetails, execution, RunExecution, run_execution_type, .flat = true,
                         .omit_if_zero = true),
            LIST_FIELD(RunDetails, failures, clustered_failure_type));

/* Adds a SELECT of QUERY's items. A cluster's failures have an index in the order of their ids, so
 * the latest are found without reading the rest. */
static void add_items(Sql *sql, const RateQuery *query)
{
    sql_add(sql, "SELECT runs.id AS run, purpose != " SQL_PURPOSE_SEARCH " AS follow_up,"
                 " finished / 86400000000 AS day, ");
    if (query->cluster)
        sql_add(sql,
                "f.id AS place, f.id AS failure, case_name FROM failures f CROSS JOIN runs ON "
                "runs.id = run_id"
                " CROSS JOIN cells ON cells.id = cell_id WHERE cluster_id = ?",
                query->cluster);
    else
        sql_add(sql, "finished AS place, 0 AS failure, NULL AS case_name FROM cells CROSS JOIN "
                     "runs ON cells.id = cell_id"
                     " WHERE outcome != " SQL_OUTCOME_PASS);
    sql_add_filters(sql, query, ~0U);
}

RunList *store_list_runs(Store *store, const RateQuery *query, GError **error)
{
    g_auto(Sql) page = sql_start(SELECT_RUN_SUMMARY ", failure, case_name FROM (");
    for (int follow_up = 0; follow_up <= 1; follow_up++) {
        sql_add(&page, follow_up ? " UNION ALL SELECT * FROM (" : "SELECT * FROM (");
        add_items(&page, query);
        sql_add(&page, " AND follow_up = ? ORDER BY place DESC LIMIT ?)", follow_up,
                query->offset + query->limit);
    }
    sql_add(
        &page,
        " LIMIT ? OFFSET ?) CROSS JOIN runs ON runs.id = run CROSS JOIN cells ON cells.id = cell_id"
        " ORDER BY follow_up, place DESC",
        query->limit, query->offset);
    g_auto(Sql) total = sql_start("SELECT count(*) FROM (");
    if (query->cluster && !sql_filtered(query))
        sql_add(&total, "SELECT 1 FROM failures WHERE cluster_id = ?", query->cluster);
    else
        add_items(&total, query);
    sql_add(&total, ")");

    Txn *txn = txn_read(store);
    RunList *list = g_new(RunList, 1);
    list->runs = rows_structs(sql_rows(txn, &page), &run_summary_type);
    list->total = rows_first_int(sql_rows(txn, &total));
    return txn_end_with_struct(txn, &run_list_type, list, error);
}

RunDetails *store_run_details(Store *store, RunId run, GError **error)
{
    Txn *txn = txn_read(store);
    /* A pass never has a job, but one that was made here took some time. */
    RunDetails *details = txn_struct(
        txn, &run_details_type,
        SELECT_RUN_SUMMARY ", (SELECT subject FROM commits WHERE id = commit_id) AS subject,"
                           " (SELECT name FROM workers WHERE id = worker_id) AS worker,"
                           " job_id IS NULL AND wall = 0 AND test != '" BUILD_TEST "' AS imported"
                           " FROM runs JOIN cells ON cells.id = cell_id WHERE runs.id = ?",
        run);
    if (!details) {
        txn_fail(txn, g_error_new(FARM_ERROR, ERROR_NOT_FOUND,
                                  "run %" G_GINT64_FORMAT " is not in the store", run));
        return txn_end_with_struct(txn, &run_details_type, NULL, error);
    }
    if (!details->imported && !g_str_equal(details->summary.test, BUILD_TEST))
        details->execution =
            txn_struct(txn, &run_execution_type,
                       "SELECT engine, warm, seed, wall, cpu FROM runs WHERE id = ?", run);
    details->failures =
        txn_structs(txn, &clustered_failure_type,
                    "SELECT f.id AS failure, c.id AS cluster, title, case_name,"
                    " json_extract(json, '$.findings[0].log_line') AS log_line FROM failures f"
                    " JOIN clusters c ON c.id = cluster_id JOIN evidence e ON e.id = evidence_id"
                    " WHERE run_id = ? ORDER BY f.id",
                    run);
    return txn_end_with_struct(txn, &run_details_type, details, error);
}
