#include "controller/store/views.h"

#include "base/error.h"
#include "base/text.h"
#include "controller/store/rate_sql.h"
#include "controller/store/sql_enums.h"

#define LATEST_DAY "(SELECT coalesce(max(day), 0) FROM rate_days)"

#define RUN_COLUMNS                                                                                \
    "SELECT runs.id, test, arch_name(arch) AS arch, config, flavour,"                              \
    " outcome_name(outcome) AS outcome, reason, purpose_name(purpose) AS purpose,"                 \
    " stalls AS 'stalls:bool', finished, (SELECT sha FROM commits WHERE id = commit_id) AS "       \
    "'commit'"

enum {
    RECENT_RUNS = 8,
    MOST_LISTED = 50,
};

json_t *store_view_summary(Store *store, GError **error)
{
    Txn *txn = txn_read(store);
    json_t *summary = txn_object(txn, "SELECT " LATEST_DAY
                                      " AS day, (SELECT max(finished) FROM runs) AS last_run,"
                                      " (SELECT count(*) FROM clusters WHERE state = 'open'"
                                      "   AND merged_into IS NULL AND count > 0) AS open_clusters");
    json_object_set_new(
        summary, "broken_builds",
        txn_json(
            txn,
            "SELECT sha AS 'commit', arch_name(arch) AS arch, flavour"
            " FROM builds JOIN commits c ON c.id = commit_id WHERE problem IS NOT NULL AND c.id ="
            " (SELECT id FROM commits WHERE NOT local ORDER BY time DESC, id DESC LIMIT 1)"));
    json_object_set_new(summary, "totals",
                        txn_json(txn, "SELECT purpose_name(purpose) AS purpose, passed, failed,"
                                      " skipped, infra, cpu FROM totals"));
    return txn_end_with(txn, summary, error);
}

static void add_listing_filters(Sql *sql, const ClusterListing *listing)
{
    if (!listing->state)
        sql_add(sql, " AND +state IN ('open', 'known')");
    else if (!g_str_equal(listing->state, "all"))
        sql_add(sql, " AND +state = ?", listing->state);
    if (listing->archs)
        sql_add(sql, " AND archs & ?", listing->archs);
    if (listing->trend)
        sql_add(sql, " AND id IN (SELECT cluster_id FROM trends WHERE direction = ?)",
                listing->trend);
    if (listing->test)
        sql_add(
            sql,
            " AND id IN (SELECT cluster_id FROM rate_cluster_tests WHERE test = ? AND failed > 0)",
            listing->test);
    if (listing->search)
        sql_add(sql,
                " AND (instr(lower(title || ' ' || ifnull(note, '') || ' ' || ifnull(ticket, '')),"
                " lower(?)) OR id = ltrim(?, '#'))",
                listing->search, listing->search);
}

static json_t *failures_by_day(Txn *txn, const char *cluster, int64_t last_day)
{
    json_t *days = json_array();
    for (int i = 0; i < VIEW_SPARK_DAYS; i++)
        json_array_append_new(days, json_integer(0));
    Rows *rows = txn_rows(txn,
                          "SELECT day - ?2, sum(failed) FROM rate_cluster_days"
                          " WHERE cluster_id = ?1 AND day >= ?2 GROUP BY day",
                          cluster, last_day - VIEW_SPARK_DAYS + 1);
    while (rows_next(rows))
        json_array_set_new(days, (size_t)rows_int(rows, 0), json_integer(rows_int(rows, 1)));
    return days;
}

json_t *store_view_clusters(Store *store, const ClusterListing *listing, GError **error)
{
    static const char *const sorts[] = {"count", "last", "first", "title"};
    static const char *const orders[] = {"count DESC", "last_seen DESC", "first_seen DESC",
                                         "title COLLATE NOCASE"};
    int sort = text_index(listing->sort ?: "count", sorts, G_N_ELEMENTS(sorts));
    if (sort < 0) {
        error_usage(error, "clusters sort by count, last, first or title, not '%s'", listing->sort);
        return NULL;
    }
    g_auto(Sql) sql =
        sql_start("SELECT CAST(id AS TEXT) AS id, title, count, arch_names(archs) AS 'archs:json',"
                  " outcome_name(outcome) AS kind, state, first_seen, last_seen, ticket,"
                  " (SELECT direction FROM trends WHERE cluster_id = clusters.id) AS trend"
                  " FROM clusters WHERE merged_into IS NULL AND +count > 0");
    add_listing_filters(&sql, listing);
    sql_add(&sql, " ORDER BY ");
    sql_add(&sql, orders[sort]);
    sql_add(&sql, ", clusters.id LIMIT ? OFFSET ?", listing->limit,
            (int64_t)listing->page * listing->limit);

    Txn *txn = txn_read(store);
    int64_t last_day = txn_int(txn, "SELECT " LATEST_DAY);
    json_t *clusters = rows_json(sql_rows(txn, &sql));
    size_t i;
    json_t *cluster;
    json_array_foreach (clusters, i, cluster)
        json_object_set_new(cluster, "days",
                            failures_by_day(txn, json_get_text(cluster, "id"), last_day));
    return txn_end_with(txn, clusters, error);
}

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

json_t *store_view_builds(Store *store, int page, GError **error)
{
    Txn *txn = txn_read(store);
    return txn_end_with(
        txn,
        txn_json(
            txn,
            "SELECT b.id, sha AS 'commit', subject, local AS 'local:bool', arch_name(arch) AS arch,"
            " flavour, finished, b.time, problem, log IS NOT NULL AS 'has_log:bool'"
            " FROM builds b CROSS JOIN commits c ON c.id = commit_id"
            " ORDER BY b.id DESC LIMIT ? OFFSET ?",
            VIEW_PAGE_SIZE, (int64_t)page * VIEW_PAGE_SIZE),
        error);
}

bool store_build_log(Store *store, int64_t build, Hash *log, GError **error)
{
    Txn *txn = txn_read(store);
    g_autofree char *hash = txn_text(txn, "SELECT log FROM builds WHERE id = ?", build);
    return txn_end(txn, error) &&
           ((hash && hash_parse(hash, log)) ||
            error_set(error, ERROR_NOT_FOUND, "no log is kept of that build"));
}

json_t *store_view_cluster_states(Store *store, GError **error)
{
    Txn *txn = txn_read(store);
    return txn_end_with(txn,
                        txn_json(txn, "SELECT state, count(*) AS count FROM clusters"
                                      " WHERE merged_into IS NULL AND count > 0 GROUP BY state"),
                        error);
}
