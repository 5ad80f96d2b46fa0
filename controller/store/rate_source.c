#include "controller/store/rate_source.h"

/* The smallest first. A query uses the first that has all the dimensions it needs. */
static const Rollup rollups[] = {
    {(BY_CELL_BITS & ~BIT(BY_TEST)) | BIT(BY_DAY) | BIT(BY_COMMIT), false, "rate_days"},
    {BIT(BY_WORKER) | BIT(BY_DAY), true, "rate_workers"},
    {ALL_DIMENSIONS & ~BIT(BY_TEST), true, "rate_worker_places"},
    {BIT(BY_TEST), true, "rate_tests"},
    {BIT(BY_TEST) | BIT(BY_WORKER), true, "rate_worker_tests"},
    {BIT(BY_TEST) | BIT(BY_DAY), true, "rate_test_days"},
    {BY_CELL_BITS, true, "rate_cells JOIN cells ON cells.id = cell_id"},
    {BY_CELL_BITS, true, "cells CROSS JOIN rate_cells ON cells.id = cell_id"},
    {ALL_DIMENSIONS, false, "search_counts"},
};

const Rollup *rollup_for(const RateQuery *query)
{
    unsigned needed = query->by | sql_filtered(query);
    const Rollup *rollup = rollups;
    while (needed & ~rollup->dimensions)
        rollup++;
    /* The next entry joins the same tables, but starts from `cells`. That is faster, except for a
     * list of cells with no filter by test, which `rate_cells` has in the right order. */
    if (rollup->dimensions == BY_CELL_BITS &&
        (query->by != BY_CELL_BITS || query->filters[BY_TEST]))
        return rollup + 1;
    return rollup;
}

void sql_add_keys(Sql *sql, unsigned by)
{
    static const char *const keys[BY_COUNT] = {
        [BY_DAY] = "day, ",         [BY_COMMIT] = "commit_id, ", [BY_TEST] = "test, ",
        [BY_ARCH] = "arch, ",       [BY_CONFIG] = "config, ",    [BY_FLAVOUR] = "flavour, ",
        [BY_WORKER] = "worker_id, "};
    each_dimension (dimension, by)
        sql_add(sql, keys[dimension]);
}

void sql_add_conditions(Sql *sql, const RateQuery *query, bool stalls, unsigned dimensions)
{
    sql_add(sql, " WHERE stalls = ?", stalls);
    if (dimensions == ALL_DIMENSIONS)
        sql_add(sql, (query->by | sql_filtered(query)) & BIT(BY_WORKER)
                         ? " AND NOT local"
                         : " AND NOT local AND NOT flagged");
    sql_add_filters(sql, query, ~BIT(BY_DAY));

    /* The table's key is (day, test), so SQLite can seek to a test only if the days are listed. */
    bool each_day = query->filters[BY_TEST] && dimensions == (BIT(BY_TEST) | BIT(BY_DAY));
    sql_add(sql, each_day ? " AND day IN (SELECT day FROM rate_days WHERE true" : "");
    sql_add_filters(sql, query, BIT(BY_DAY));
    sql_add(sql, each_day ? ")" : "");
}

/* The runs of the cluster's tests, and its failures in them. */
static void add_cluster_counts(Sql *sql, const RateQuery *query, bool stalls)
{
    sql_add(sql, "(WITH chosen AS (");
    sql_add_failing_tests(sql, query, RATES_CLUSTER_TESTS);
    sql_add(sql, ") SELECT ");
    sql_add_keys(sql, query->by);
    sql_add(sql, "stalls, cell_id, engine, runs, 0 AS failed FROM search_counts");
    sql_add_conditions(sql, query, stalls, ALL_DIMENSIONS);
    sql_add(sql, " AND test IN chosen UNION ALL SELECT ");
    sql_add_keys(sql, query->by);
    sql_add(sql, "stalls, cell_id, engine, 0, failed FROM search_failures");
    sql_add_conditions(sql, query, stalls, ALL_DIMENSIONS);
    sql_add(sql, " AND cluster_id = ? AND cell_id IN (SELECT id FROM cells WHERE test IN chosen))",
            query->cluster);
}

void sql_add_rate_source(Sql *sql, const RateQuery *query, bool stalls)
{
    if (query->cluster) {
        add_cluster_counts(sql, query, stalls);
        sql_add(sql, " WHERE true");
        return;
    }
    const Rollup *rollup = rollup_for(query);
    sql_add(sql, rollup->from);
    sql_add_conditions(sql, query, stalls, rollup->dimensions);
}
