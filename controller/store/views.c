#include "controller/store/views.h"

#include "base/error.h"
#include "base/text.h"
#include "controller/store/rate_sql.h"
#include "controller/store/sql_enums.h"

#define RUN_COLUMNS                                                                                \
    "SELECT runs.id, test, arch_name(arch) AS arch, config, flavour,"                              \
    " outcome_name(outcome) AS outcome, reason, purpose_name(purpose) AS purpose,"                 \
    " stalls AS 'stalls:bool', finished, (SELECT sha FROM commits WHERE id = commit_id) AS "       \
    "'commit'"

enum {
    RECENT_RUNS = 8,
    MOST_LISTED = 50,
};

json_t *store_view_cluster_runs(Store *store, ClusterId cluster, GError **error)
{
    Txn *txn = txn_read(store);
    return txn_end_with(
        txn,
        txn_json(txn,
                 RUN_COLUMNS
                 " FROM runs JOIN cells ON cells.id = cell_id WHERE runs.id IN"
                 " (SELECT run_id FROM failures WHERE cluster_id = ? ORDER BY id DESC LIMIT ?)"
                 " ORDER BY finished DESC",
                 cluster, RECENT_RUNS),
        error);
}

json_t *store_view_test(Store *store, const char *test, GError **error)
{
    Txn *txn = txn_read(store);
    json_t *view = txn_object(txn,
                              "SELECT test AS name, max(quarantined) AS 'quarantined:bool',"
                              " count(*) AS cells FROM cells WHERE test = ? GROUP BY test",
                              test);
    if (!view)
        txn_fail(txn,
                 g_error_new(FARM_ERROR, ERROR_NOT_FOUND, "there is no test named '%s'", test));
    json_object_set_new(
        view, "untested",
        txn_json(txn,
                 "SELECT arch_name(arch) AS arch, config, flavour, untested AS reason"
                 " FROM cells WHERE test = ? AND untested IS NOT NULL LIMIT ?",
                 test, MOST_LISTED));
    json_object_set_new(
        view, "cases",
        txn_json(txn,
                 "SELECT name, sum(passed) AS passed, sum(failed) AS failed,"
                 " sum(cases.untested) AS untested"
                 " FROM cells JOIN cases ON cell_id = id WHERE test = ? GROUP BY name"
                 " ORDER BY 3 DESC, name LIMIT ?",
                 test, MOST_LISTED));
    json_object_set_new(
        view, "runs",
        txn_json(txn,
                 RUN_COLUMNS
                 " FROM cells CROSS JOIN runs WHERE test = ?1 AND runs.id IN"
                 " (SELECT id FROM runs WHERE cell_id = cells.id AND outcome != " SQL_OUTCOME_PASS
                 "   ORDER BY id DESC LIMIT ?2) ORDER BY finished DESC LIMIT ?2",
                 test, RECENT_RUNS));
    return txn_end_with(txn, view, error);
}

json_t *store_view_files(Store *store, RunId run, GError **error)
{
    Txn *txn = txn_read(store);
    return txn_end_with(
        txn,
        txn_json(txn,
                 "SELECT name, size, CASE kind WHEN 0 THEN 'log' WHEN 1 THEN 'core'"
                 "   WHEN 2 THEN 'report' WHEN 3 THEN 'program' ELSE 'library' END AS kind,"
                 " format('/runs/%d/files/%d', run_id,"
                 "   row_number() OVER (ORDER BY artifacts.kind, name)) AS url"
                 " FROM artifacts WHERE run_id = ? ORDER BY artifacts.kind, name",
                 run),
        error);
}

json_t *store_view_run(Store *store, RunId run, GError **error)
{
    Txn *txn = txn_read(store);
    json_t *view = txn_object(
        txn,
        RUN_COLUMNS
        ", (SELECT subject FROM commits WHERE id = commit_id) AS subject,"
        " (SELECT name FROM workers WHERE id = worker_id) AS worker,"
        " engine_name(engine) AS engine, warm AS 'warm:bool', CAST(seed AS TEXT) AS seed, wall, cpu"
        " FROM runs JOIN cells ON cells.id = cell_id WHERE runs.id = ?",
        run);
    if (!view)
        txn_fail(txn, g_error_new(FARM_ERROR, ERROR_NOT_FOUND,
                                  "run %" G_GINT64_FORMAT " is not in the store", run));
    json_object_set_new(
        view, "failures",
        txn_json(txn,
                 "SELECT CAST(c.id AS TEXT) AS id, title, case_name AS 'case',"
                 " json_extract(json, '$.findings[0].log_line') AS line FROM failures f"
                 " JOIN clusters c ON c.id = cluster_id JOIN evidence e ON e.id = evidence_id"
                 " WHERE run_id = ? ORDER BY f.id LIMIT ?",
                 run, MOST_LISTED));
    json_object_set_new(view, "files", store_view_files(store, run, NULL));
    return txn_end_with(txn, view, error);
}
