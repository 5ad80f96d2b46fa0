#include "controller/store/cluster_list.h"

#include "base/error.h"
#include "base/list.h"
#include "base/process.h"
#include "base/text.h"
#include "controller/store/cluster_rows.h"
#include "controller/store/cluster_search.h"
#include "controller/store/news_sql.h"
#include "controller/store/rate_sql.h"
#include "controller/store/sql_enums.h"

STRUCT_TYPE(ListedCluster, listed_cluster,
            STRUCT_FIELD(ListedCluster, cluster, ClusterSummary, cluster_summary_type,
                         .flat = true),
            FIELD(ListedCluster, whole_count), FIELD(ListedCluster, trend),
            FIELD(ListedCluster, days));

STRUCT_TYPE(ClusterList, cluster_list, LIST_FIELD(ClusterList, clusters, listed_cluster_type),
            FIELD(ClusterList, total, .key = "cluster_count"),
            FIELD(ClusterList, in_other_states, .hidden = true));

/* A cluster may have failed in thousands of tests. If RUNS are of one, it is quicker to start from
 * that test's cells than from the cluster. */
static const char *only_test(const RateQuery *runs)
{
    const char *test = runs->filters[BY_TEST]->pdata[0];
    return runs->exact_test || !strpbrk(test, "*?") ? test : NULL;
}

/* Adds what follows FROM, for the counts of failures in RUNS. */
static void add_failures(Sql *sql, const RateQuery *runs)
{
    sql_add(sql, "search_failures WHERE failed > 0 AND NOT local AND NOT flagged");
    sql_add_filters(sql, runs, ~0U);
    if (only_test(runs))
        sql_add(sql, " AND cell_id IN (SELECT id FROM cells WHERE test = ?)", only_test(runs));
    if (runs->cluster)
        sql_add(sql, " AND cluster_id = ?", runs->cluster);
}

/* Adds a stand-in for `clusters` whose figures are those of the failures in RUNS. */
static void add_clusters_in(Sql *sql, const RateQuery *runs)
{
    sql_add(sql,
            "(SELECT id, title, outcome, state, ticket, merged_into, clusters.count AS whole_count,"
            " own.count, own.archs, max(first_seen, first_day * ?) AS first_seen,"
            " min(last_seen, (last_day + 1) * ? - 1) AS last_seen"
            " FROM (SELECT cluster_id, sum(failed) AS count, sum(DISTINCT 1 << arch) AS archs,"
            "  min(day) AS first_day, max(day) AS last_day FROM ",
            DAY, DAY);
    add_failures(sql, runs);
    sql_add(sql, " AND +cell_id IN (SELECT id FROM cells WHERE true");
    sql_add_filters(sql, runs, BY_CELL_BITS);
    sql_add(sql, ") AND cluster_id IN (SELECT cluster_id FROM rate_cluster_tests WHERE failed > 0");
    sql_add_filters(sql, runs, 1U << BY_TEST);
    sql_add(sql, ") GROUP BY cluster_id) own CROSS JOIN clusters ON id = cluster_id)");
}

/* Adds what follows FROM, for the clusters that LISTING keeps, in any state. FOUND is the result of
 * its search, as a list in JSON. */
static void add_matches(Sql *sql, const ClusterListing *listing, const char *found)
{
    if (listing->runs)
        add_clusters_in(sql, listing->runs);
    else
        sql_add(sql, "(SELECT *, count AS whole_count FROM clusters)");
    sql_add(sql, " c WHERE merged_into IS NULL AND +count > 0");
    if (listing->archs)
        sql_add(sql, " AND archs & ?", listing->archs);
    if (listing->trend)
        sql_add(sql, " AND id IN (SELECT cluster_id FROM trends WHERE direction = ?)",
                listing->trend);
    if (listing->news)
        sql_add(sql,
                " AND EXISTS (SELECT 1 FROM alerts a WHERE cluster_id = c.id AND time >= ?"
                "  AND " ALERT_HEADING " = ? AND" ALERT_IS_CURRENT ")",
                listing->news_since, listing->news);
    if (found)
        sql_add(sql, " AND id IN (SELECT value FROM json_each(?))", found);
}

static void add_state_test(Sql *sql, const char *state)
{
    if (state)
        sql_add(sql, "? IN (+state, 'all')", state);
    else
        sql_add(sql, "+state IN ('open', 'known')");
}

static char *search_as_json(Store *store, const char *words, GError **error)
{
    g_autoptr(GHashTable) found = store_search_clusters(store, words, error);
    if (!found)
        return NULL;
    GString *list = g_string_new("[0");
    g_autoptr(GList) clusters = g_hash_table_get_keys(found);
    for (const GList *each = clusters; each; each = each->next)
        g_string_append_printf(list, ",%zu", GPOINTER_TO_SIZE(each->data));
    return g_string_free(g_string_append_c(list, ']'), false);
}

static GArray *failures_by_day(Txn *txn, ClusterId cluster, const RateQuery *runs, int64_t last_day)
{
    int64_t first_day = last_day - SPARKLINE_DAYS + 1;
    g_auto(Sql) sql = sql_start("SELECT day, sum(failed) FROM ");
    if (runs)
        add_failures(&sql, runs);
    else
        sql_add(&sql, "rate_cluster_days WHERE true");
    sql_add(&sql, " AND cluster_id = ? AND day BETWEEN ? AND ? GROUP BY day", cluster, first_day,
            last_day);

    GArray *days = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(int64_t)), SPARKLINE_DAYS);
    for (Rows *rows = sql_rows(txn, &sql); rows_next(rows);)
        g_array_index(days, int64_t, rows_int(rows, 0) - first_day) = rows_int(rows, 1);
    return days;
}

/* When the first or the latest of CLUSTER's failures in RUNS was, among those that are kept. */
static Micros failure_time(Txn *txn, ClusterId cluster, const RateQuery *runs, bool latest)
{
    g_auto(Sql) sql = sql_start("SELECT finished, finished / 86400000000 AS day FROM ");
    sql_add(&sql, only_test(runs)
                      ? "cells CROSS JOIN runs CROSS JOIN failures f INDEXED BY failures_by_run"
                      : "failures f CROSS JOIN runs CROSS JOIN cells");
    sql_add(&sql,
            " WHERE cells.id = cell_id AND runs.id = run_id AND cluster_id = ?"
            " AND outcome != " SQL_OUTCOME_PASS " AND purpose = " SQL_PURPOSE_SEARCH,
            cluster);
    sql_add_filters(&sql, runs, ~0U);
    sql_add(&sql, latest ? " ORDER BY f.id DESC LIMIT 1" : " ORDER BY f.id LIMIT 1");
    return rows_first_int(sql_rows(txn, &sql));
}

/* The counts know only days. The runs that are still kept know the time of day. */
static void narrow_dates(Txn *txn, ClusterSummary *cluster, const RateQuery *runs)
{
    Micros first = failure_time(txn, cluster->id, runs, false);
    Micros last = failure_time(txn, cluster->id, runs, true);
    if (first / DAY == cluster->first_seen / DAY)
        cluster->first_seen = first;
    if (last / DAY == cluster->last_seen / DAY)
        cluster->last_seen = last;
}

static GPtrArray *read_page(Txn *txn, const ClusterListing *listing, const char *found,
                            const char *order)
{
    g_auto(Sql) sql =
        sql_start("SELECT " CLUSTER_SUMMARY_COLUMNS ", whole_count,"
                  " (SELECT direction FROM trends WHERE cluster_id = c.id) AS trend FROM ");
    add_matches(&sql, listing, found);
    sql_add(&sql, " AND ");
    add_state_test(&sql, listing->state);
    sql_add(&sql, " ORDER BY ");
    sql_add(&sql, order);
    sql_add(&sql, ", c.id LIMIT ? OFFSET ?", listing->limit,
            (int64_t)listing->page * listing->limit);

    int64_t last_day = txn_int(txn, "SELECT max(day) FROM rate_days");
    GPtrArray *clusters = rows_structs(sql_rows(txn, &sql), &listed_cluster_type);
    each_in (ListedCluster, listed, clusters) {
        listed->days = failures_by_day(txn, listed->cluster.id, listing->runs, last_day);
        if (listing->runs && listed->cluster.count != listed->whole_count)
            narrow_dates(txn, &listed->cluster, listing->runs);
    }
    return clusters;
}

/* VALUE may be NULL. */
static bool check_choice(const char *name, const char *value, const char *const *choices,
                         GError **error)
{
    if (!value || g_strv_contains(choices, value))
        return true;
    g_autofree char *all = g_strjoinv(", ", (GStrv)choices);
    return error_usage(error, "unknown %s '%s'; choose from %s", name, value, all);
}

ClusterList *store_list_clusters(Store *store, const ClusterListing *listing, GError **error)
{
    static const char *const sorts[] = {"count", "last", "first", "title", NULL};
    static const char *const orders[] = {"count DESC", "last_seen DESC", "first_seen DESC",
                                         "title COLLATE NOCASE"};
    if (!check_choice("sort", listing->sort, sorts, error) ||
        !check_choice("trend", listing->trend, STRINGS("rose", "stopped"), error) ||
        !check_choice("news", listing->news, STRINGS("new", "worse", "gone", "culprit"), error))
        return NULL;
    int sort = text_index(listing->sort ?: "count", sorts, G_N_ELEMENTS(orders));
    g_autofree char *found = listing->search ? search_as_json(store, listing->search, error) : NULL;
    if (listing->search && !found)
        return NULL;
    g_auto(Sql) totals = sql_start("SELECT count(*), sum(");
    add_state_test(&totals, listing->state);
    sql_add(&totals, ") FROM ");
    add_matches(&totals, listing, found);

    Txn *txn = txn_read(store);
    ClusterList *list = g_new0(ClusterList, 1);
    list->clusters = read_page(txn, listing, found, orders[sort]);
    for (Rows *row = sql_rows(txn, &totals); rows_next(row);) {
        list->total = rows_int(row, 1);
        list->in_other_states = rows_int(row, 0) - list->total;
    }
    return txn_end_with_struct(txn, &cluster_list_type, list, error);
}
