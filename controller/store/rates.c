#include "controller/store/rates.h"

#include "controller/store/rate_sql.h"

#define BIT(dimension) (1U << (dimension))
#define DAY_AND_COMMIT (BIT(BY_DAY) | BIT(BY_COMMIT))
#define TEST_AND_WORKER (BIT(BY_TEST) | BIT(BY_WORKER))
#define ALL_DIMENSIONS (BIT(BY_COUNT) - 1)

enum {
    SHORT_LIST_ROWS = 200,
    TESTS_FOR_EACH_ROW = 4,
};

/* A table of counts, summed over everything but its dimensions. */
typedef struct {
    unsigned dimensions;
    bool unique; /* Has one row for each value of its dimensions. */
    const char *from;
} Rollup;

/* The smallest first. A query uses the first that has all the dimensions it needs. */
static const Rollup rollups[] = {
    {(BY_CELL_BITS & ~BIT(BY_TEST)) | BIT(BY_DAY) | BIT(BY_COMMIT), false, "rate_days"},
    {BIT(BY_WORKER) | BIT(BY_DAY), true, "rate_workers"},
    {ALL_DIMENSIONS & ~BIT(BY_TEST), true, "rate_worker_places"},
    {BIT(BY_TEST), true, "rate_tests"},
    {TEST_AND_WORKER, true, "rate_worker_tests"},
    {BIT(BY_TEST) | BIT(BY_DAY), true, "rate_test_days"},
    {BY_CELL_BITS, true, "rate_cells JOIN cells ON cells.id = cell_id"},
    {BY_CELL_BITS, true, "cells CROSS JOIN rate_cells ON cells.id = cell_id"},
    {ALL_DIMENSIONS, false, "search_counts"},
};

static const struct {
    const char *key;      /* What to group by. */
    const char *selected; /* What read_row() reads. */
} columns[BY_COUNT] = {
    [BY_DAY] = {"day, ", "date(day * 86400, 'unixepoch'), "},
    [BY_COMMIT] = {"commit_id, ", "(SELECT nullif(sha, '') FROM commits WHERE id = commit_id),"
                                  " (SELECT subject FROM commits WHERE id = commit_id), "},
    [BY_TEST] = {"test, ", "test, "},
    [BY_ARCH] = {"arch, ", "arch, "},
    [BY_CONFIG] = {"config, ", "config, "},
    [BY_FLAVOUR] = {"flavour, ", "flavour, "},
    [BY_WORKER] = {"worker_id, ",
                   "(SELECT name FROM workers WHERE id = g.worker_id),"
                   " EXISTS (SELECT 1 FROM worker_flags f WHERE f.worker_id = g.worker_id"
                   "   AND last_day IS NULL), "},
};

static const Rollup *choose_rollup(const RateQuery *query)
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

static void add_columns(Sql *sql, const RateQuery *query, bool selected)
{
    each_dimension (dimension, query->by)
        sql_add(sql, selected ? columns[dimension].selected : columns[dimension].key);
}

/* Adds the WHERE clause, for a rollup that has DIMENSIONS. */
static void add_conditions(Sql *sql, const RateQuery *query, bool stalls, unsigned dimensions)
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
    add_columns(sql, query, false);
    sql_add(sql, "stalls, runs, 0 AS failed FROM search_counts");
    add_conditions(sql, query, stalls, ALL_DIMENSIONS);
    sql_add(sql, " AND test IN chosen UNION ALL SELECT ");
    add_columns(sql, query, false);
    sql_add(sql, "stalls, 0, failed FROM search_failures");
    add_conditions(sql, query, stalls, ALL_DIMENSIONS);
    sql_add(sql, " AND cluster_id = ? AND cell_id IN (SELECT id FROM cells WHERE test IN chosen))",
            query->cluster);
}

static void add_order(Sql *sql, const RateQuery *query)
{
    sql_add(sql, " ORDER BY ");
    if (query->by & BIT(BY_DAY))
        sql_add(sql, "g.day DESC, ");
    if (query->by & BIT(BY_COMMIT))
        sql_add(sql, "(SELECT time FROM commits WHERE id = commit_id) DESC, commit_id DESC, ");
    sql_add(sql, "failed DESC");
}

static Rows *select_rows(Txn *txn, const RateQuery *query, bool stalls)
{
    const Rollup *rollup = choose_rollup(query);
    bool grouped = query->cluster || !rollup->unique || query->by != rollup->dimensions;

    g_auto(Sql) sql = sql_start("SELECT runs, failed, ");
    add_columns(&sql, query, true);
    sql_add(&sql, "stalls FROM (SELECT ");
    add_columns(&sql, query, false);
    sql_add(&sql, grouped ? "stalls, sum(runs) AS runs, sum(failed) AS failed FROM "
                          : "stalls, runs, failed FROM ");
    if (query->cluster) {
        add_cluster_counts(&sql, query, stalls);
    } else {
        sql_add(&sql, rollup->from);
        add_conditions(&sql, query, stalls, rollup->dimensions);
    }
    if (grouped) {
        sql_add(&sql, " GROUP BY ");
        add_columns(&sql, query, false);
        sql_add(&sql, "stalls");
    }
    sql_add(&sql, ") g WHERE runs > 0");
    add_order(&sql, query);
    sql_add(&sql, " LIMIT ?", query->limit ? query->limit : -1);
    return sql_rows(txn, &sql);
}

/* Reads a row of select_rows(). */
static RateRow *read_row(Rows *rows, unsigned by, bool stalls)
{
    RateRow *row = rate_row_new(stalls, rows_int(rows, 0), rows_int(rows, 1));
    int column = 2;
    if (by & BIT(BY_DAY))
        row->day = g_strdup(rows_text(rows, column++));
    if (by & BIT(BY_COMMIT)) {
        row->commit = g_new(RateCommit, 1);
        row->commit->sha = g_strdup(rows_text(rows, column++));
        row->commit->subject = g_strdup(rows_text(rows, column++));
    }
    if (by & BIT(BY_TEST))
        row->test = g_strdup(rows_text(rows, column++));
    if (by & BIT(BY_ARCH))
        row->arch = rows_int(rows, column++);
    if (by & BIT(BY_CONFIG))
        row->config = g_strdup(rows_text(rows, column++));
    if (by & BIT(BY_FLAVOUR))
        row->flavour = g_strdup(rows_text(rows, column++));
    if (by & BIT(BY_WORKER)) {
        row->worker = g_new(RateWorker, 1);
        row->worker->name = g_strdup(rows_text(rows, column));
        row->worker->flagged = rows_int(rows, column + 1);
    }
    return row;
}

static GPtrArray *read_rows(Txn *txn, const RateQuery *query, bool stalls)
{
    GPtrArray *list = struct_list_new(&rate_row_type);
    for (Rows *rows = select_rows(txn, query, stalls); rows_next(rows);)
        g_ptr_array_add(list, read_row(rows, query->by, stalls));
    return list;
}

/* The cells that fail most, with any that tie. They are ranked by id, so that only those have their
 * names looked up. */
static void add_worst_cells(Sql *sql, const RateQuery *query, bool stalls)
{
    sql_add(sql, "(WITH sums AS MATERIALIZED (SELECT cell_id, stalls, sum(failed) AS failed"
                 " FROM judged_counts");
    add_conditions(sql, query, stalls, ALL_DIMENSIONS);
    sql_add(sql,
            " AND failed > 0 GROUP BY +cell_id) SELECT * FROM sums WHERE failed >="
            " (SELECT min(failed) FROM (SELECT failed FROM sums ORDER BY failed DESC LIMIT ?)))"
            " CROSS JOIN cells ON cells.id = cell_id WHERE true",
            query->limit);
}

/* Adds a source of QUERY's failures, and its WHERE clause. Of `rate_cells` it has only the tests
 * that have failed at least LEAST times in all. */
static void add_failures(Sql *sql, const RateQuery *query, bool stalls, int64_t least)
{
    unsigned dimensions = choose_rollup(query)->dimensions;
    if (dimensions == ALL_DIMENSIONS && query->by == BY_CELL_BITS &&
        !(sql_filtered(query) & BY_CELL_BITS)) {
        add_worst_cells(sql, query, stalls);
        return;
    }
    if (dimensions == BY_CELL_BITS)
        sql_add(sql,
                "(SELECT test FROM rate_tests WHERE stalls = ? AND failed >= ?)"
                " CROSS JOIN cells USING (test) CROSS JOIN rate_cells ON cells.id = cell_id",
                stalls, MAX(least, 1));
    else
        sql_add(sql, dimensions == ALL_DIMENSIONS
                         ? "failing_counts"
                         : "rate_test_days INDEXED BY rate_test_days_failing");
    add_conditions(sql, query, stalls, dimensions);
}

/* Puts in TESTS those of the rows that will come first, and gives the failures of the last such
 * row, or 0 if too few rows have any. */
static int64_t find_worst_tests(Txn *txn, const RateQuery *query, bool stalls, int64_t least,
                                GPtrArray *tests)
{
    g_auto(Sql) sql = sql_start("SELECT test, sum(failed) FROM ");
    add_failures(&sql, query, stalls, least);
    sql_add(&sql, " AND failed > 0 GROUP BY ");
    add_columns(&sql, query, false);
    sql_add(&sql, "stalls ORDER BY sum(failed) DESC LIMIT ?", query->limit);

    int64_t last = 0;
    g_ptr_array_set_size(tests, 0);
    for (Rows *rows = sql_rows(txn, &sql); rows_next(rows); last = rows_int(rows, 1))
        g_ptr_array_add(tests, g_strdup(rows_text(rows, 0)));
    return tests->len < query->limit ? 0 : last;
}

/* The tests of the rows that will come first, found from the failures alone. */
static GPtrArray *worst_tests(Txn *txn, const RateQuery *query, bool stalls)
{
    GPtrArray *tests = g_ptr_array_new_with_free_func(g_free);
    int64_t least = choose_rollup(query)->dimensions != BY_CELL_BITS
                        ? 0
                        : txn_int(txn,
                                  "SELECT failed FROM rate_tests WHERE stalls = ?"
                                  " ORDER BY failed DESC LIMIT 1 OFFSET ?",
                                  stalls, TESTS_FOR_EACH_ROW * query->limit);
    /* No row has more failures than its whole test, so a test with fewer failures than the
     * last row cannot be in the list. */
    int64_t last = find_worst_tests(txn, query, stalls, least, tests);
    if (last < least)
        last = find_worst_tests(txn, query, stalls, last, tests);
    if (last)
        return tests;

    /* Too few tests have failed to fill the list, so add some that have not. */
    Rows *rows = txn_rows(txn, "SELECT test FROM rate_tests WHERE stalls = ? LIMIT ?", stalls,
                          SHORT_LIST_ROWS);
    while (rows_next(rows))
        g_ptr_array_add(tests, g_strdup(rows_text(rows, 0)));
    return tests;
}

static bool is_short_list_of_tests(const RateQuery *query)
{
    return query->limit && query->limit <= SHORT_LIST_ROWS && query->by & BIT(BY_TEST) &&
           !query->cluster && !query->filters[BY_TEST];
}

/* Failures are far fewer than runs, so this picks the tests by their failures first, and sums only
 * their runs. If QUERY groups by day or commit, it must keep only one of them. */
static GPtrArray *read_worst_rows(Txn *txn, const RateQuery *query, bool stalls)
{
    g_autoptr(GPtrArray) tests = worst_tests(txn, query, stalls);
    RateQuery narrow = *query;
    narrow.filters[BY_TEST] = tests;
    narrow.exact_test = true;
    g_autoptr(GPtrArray) rows =
        tests->len ? read_rows(txn, &narrow, stalls) : struct_list_new(&rate_row_type);
    return !tests->len || rows->len == query->limit ? g_steal_pointer(&rows)
                                                    : read_rows(txn, query, stalls);
}

/* Reads one day or commit at a time, the latest first, until there are enough rows. */
static GPtrArray *read_latest_rows(Txn *txn, const RateQuery *query, bool stalls)
{
    RateQuery by_time = {.by = query->by & DAY_AND_COMMIT};
    bool of_workers = (query->by | sql_filtered(query)) & BIT(BY_WORKER);
    g_auto(Sql) sql = sql_start("SELECT min(day), max(day), commit_id FROM ");
    sql_add(&sql, of_workers ? "rate_worker_places g" : "rate_days g");
    sql_add(&sql, " WHERE stalls = ? AND runs > 0", stalls);
    sql_add_filters(&sql, query, ALL_DIMENSIONS);
    sql_add(&sql, " GROUP BY ");
    add_columns(&sql, &by_time, false);
    sql_add(&sql, "stalls");
    add_order(&sql, query);

    GPtrArray *rows = struct_list_new(&rate_row_type);
    RateQuery part = *query;
    for (Rows *span = sql_rows(txn, &sql); part.limit > 0 && rows_next(span);) {
        part.first_day = (int)rows_int(span, 0);
        part.last_day = (int)rows_int(span, 1);
        part.commit = query->by & BIT(BY_COMMIT) ? rows_int(span, 2) : 0;
        GPtrArray *worst = read_worst_rows(txn, &part, stalls);
        part.limit -= worst->len;
        g_ptr_array_extend_and_steal(rows, worst);
    }
    return rows;
}

static void visit_rows(Txn *txn, const RateQuery *query, bool stalls, RateVisitor visit, void *data)
{
    const Rollup *rollup = choose_rollup(query);
    bool summed = (rollup->unique && query->by == rollup->dimensions) ||
                  rollup->dimensions == TEST_AND_WORKER;
    if (summed || !is_short_list_of_tests(query)) {
        for (Rows *rows = select_rows(txn, query, stalls); rows_next(rows);)
            visit(read_row(rows, query->by, stalls), data);
        return;
    }
    g_autoptr(GPtrArray) short_list =
        (query->by & DAY_AND_COMMIT ? read_latest_rows : read_worst_rows)(txn, query, stalls);
    for (guint i = 0; i < short_list->len; i++)
        visit(g_steal_pointer(&short_list->pdata[i]), data);
}

/* The counts are indexed by day, so a filter by commit is faster if it also names the days on which
 * those commits were tested. */
static RateQuery with_days_of_commits(Txn *txn, const RateQuery *query)
{
    RateQuery bounded = *query;
    if (!query->filters[BY_COMMIT])
        return bounded;
    g_auto(Sql) sql = sql_start("SELECT min(day), max(day) FROM rate_worker_places WHERE true");
    sql_add_filters(&sql, query, DAY_AND_COMMIT);
    for (Rows *days = sql_rows(txn, &sql); rows_next(days);) {
        bounded.first_day = (int)rows_int(days, 0) ?: query->first_day;
        bounded.last_day = (int)rows_int(days, 1) ?: query->last_day;
    }
    return bounded;
}

bool store_each_rate(Store *store, const RateQuery *query, RateVisitor visit, void *data,
                     GError **error)
{
    Txn *txn = txn_read(store);
    RateQuery bounded = with_days_of_commits(txn, query);
    visit_rows(txn, &bounded, false, visit, data);
    visit_rows(txn, &bounded, true, visit, data);
    return txn_end(txn, error);
}

static void collect(RateRow *row, void *rows)
{
    g_ptr_array_add(rows, row);
}

GPtrArray *store_rates(Store *store, const RateQuery *query, GError **error)
{
    g_autoptr(GPtrArray) rows = struct_list_new(&rate_row_type);
    return store_each_rate(store, query, collect, rows, error) ? g_steal_pointer(&rows) : NULL;
}

int64_t store_cluster_test_count(Store *store, ClusterId cluster)
{
    Txn *txn = txn_read(store);
    int64_t count = txn_int(txn,
                            "SELECT count(*) FROM (SELECT 1 FROM rate_cluster_tests"
                            " WHERE cluster_id = ? AND failed > 0 LIMIT ?)",
                            cluster, RATES_CLUSTER_TESTS + 1);
    txn_end(txn, NULL);
    return count;
}

int64_t store_cluster_count(Store *store)
{
    Txn *txn = txn_read(store);
    int64_t count = txn_int(txn, "SELECT max(id) FROM clusters");
    txn_end(txn, NULL);
    return count;
}
