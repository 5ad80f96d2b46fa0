#include "controller/store/cluster_list.h"

#include "base/error.h"
#include "base/list.h"
#include "base/text.h"
#include "controller/store/cluster_rows.h"
#include "controller/store/rate_sql.h"

STRUCT_TYPE(ListedCluster, listed_cluster,
            STRUCT_FIELD(ListedCluster, cluster, ClusterSummary, cluster_summary_type,
                         .flat = true),
            FIELD(ListedCluster, trend), FIELD(ListedCluster, days));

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

static GArray *failures_by_day(Txn *txn, ClusterId cluster, int64_t last_day)
{
    GArray *days = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(int64_t)), SPARKLINE_DAYS);
    Rows *rows = txn_rows(txn,
                          "SELECT day - ?2, sum(failed) FROM rate_cluster_days"
                          " WHERE cluster_id = ?1 AND day BETWEEN ?2 AND ?3 GROUP BY day",
                          cluster, last_day - SPARKLINE_DAYS + 1, last_day);
    while (rows_next(rows))
        g_array_index(days, int64_t, rows_int(rows, 0)) = rows_int(rows, 1);
    return days;
}

GPtrArray *store_list_clusters(Store *store, const ClusterListing *listing, GError **error)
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
        sql_start("SELECT " CLUSTER_SUMMARY_COLUMNS ","
                  " (SELECT direction FROM trends WHERE cluster_id = clusters.id) AS trend"
                  " FROM clusters WHERE merged_into IS NULL AND +count > 0");
    add_listing_filters(&sql, listing);
    sql_add(&sql, " ORDER BY ");
    sql_add(&sql, orders[sort]);
    sql_add(&sql, ", clusters.id LIMIT ? OFFSET ?", listing->limit,
            (int64_t)listing->page * listing->limit);

    Txn *txn = txn_read(store);
    int64_t last_day = txn_int(txn, "SELECT max(day) FROM rate_days");
    GPtrArray *clusters = rows_structs(sql_rows(txn, &sql), &listed_cluster_type);
    each_in (ListedCluster, listed, clusters)
        listed->days = failures_by_day(txn, listed->cluster.id, last_day);
    return txn_end_with_list(txn, clusters, error);
}
