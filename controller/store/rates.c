#include "controller/store/rates.h"

#include "controller/store/rate_source.h"
#include "controller/store/sql_enums.h"

enum {
    SHORT_LIST_ROWS = 1000
};

/* What read_row() reads. */
static const char *const labels[BY_COUNT] = {
    [BY_DAY] = "date(day * 86400, 'unixepoch'), ",
    [BY_COMMIT] = "(SELECT nullif(sha, '') FROM commits WHERE id = commit_id),"
                  " (SELECT subject FROM commits WHERE id = commit_id), ",
    [BY_TEST] = "test, ",
    [BY_ARCH] = "arch, ",
    [BY_CONFIG] = "config, ",
    [BY_FLAVOUR] = "flavour, ",
    [BY_WORKER] = "(SELECT name FROM workers WHERE id = g.worker_id) AS worker,"
                  " EXISTS (SELECT 1 FROM worker_flags f WHERE f.worker_id = g.worker_id"
                  "   AND last_day IS NULL), ",
};

static void add_latest_first(Sql *sql, unsigned by)
{
    if (by & BIT(BY_DAY))
        sql_add(sql, "g.day DESC, ");
    if (by & BIT(BY_COMMIT))
        sql_add(sql, "(SELECT time FROM commits WHERE id = commit_id) DESC, commit_id DESC, ");
}

/* It ends in every key, so that no row is on two pages. */
static void add_order(Sql *sql, const RateQuery *query)
{
    static const char by_rate[] = "interval_low(failed, runs) DESC, runs DESC, ";
    static const char *const orders[] = {[ORDER_USUAL] = by_rate,
                                         [ORDER_RATE] = by_rate,
                                         [ORDER_FAILED] = "failed DESC, runs, ",
                                         [ORDER_RUNS] = "runs DESC, ",
                                         [ORDER_NAME] = ""};
    sql_add(sql, " ORDER BY ");
    add_latest_first(sql, query->order == ORDER_USUAL ? query->by : 0);
    sql_add(sql, orders[query->order]);
    sql_add_keys(sql, query->by & ~BIT(BY_WORKER));
    sql_add(sql, query->by & BIT(BY_WORKER) ? "worker" : "stalls");
}

/* Failures are far fewer than runs, so this finds the cells or tests that have any, and only their
 * runs are summed. */
static void add_only_failing(Sql *sql, const RateQuery *query, bool stalls)
{
    unsigned dimensions = rollup_for(query)->dimensions;
    if (dimensions != ALL_DIMENSIONS)
        return;
    sql_add(sql, (query->by & BY_CELL_BITS) == BY_CELL_BITS
                     ? " AND cell_id IN (SELECT cell_id FROM failing_counts"
                     : " AND test IN (SELECT test FROM failing_counts");
    sql_add_conditions(sql, query, stalls, dimensions);
    sql_add(sql, ")");
}

/* A long list of cells is ranked by id, so that only the best and any that tie with the last have
 * their names looked up. */
static void add_worst_cells(Sql *sql, const RateQuery *query, bool stalls)
{
    unsigned dimensions = rollup_for(query)->dimensions;
    sql_add(sql, "(WITH sums AS MATERIALIZED (SELECT cell_id, stalls, ");
    if (dimensions == ALL_DIMENSIONS) {
        sql_add(sql, "sum(runs) AS runs, sum(failed) AS failed FROM judged_counts");
        sql_add_conditions(sql, query, stalls, dimensions);
        sql_add(sql, " AND cell_id IN (SELECT cell_id FROM judged_counts");
        sql_add_conditions(sql, query, stalls, dimensions);
        sql_add(sql, " AND failed > 0) GROUP BY cell_id");
    } else {
        sql_add(sql, "runs, failed FROM rate_cells WHERE +stalls = ? AND failed > 0", stalls);
    }
    sql_add(sql,
            ") SELECT * FROM sums WHERE interval_low(failed, runs) >= (SELECT min(low) FROM"
            " (SELECT interval_low(failed, runs) AS low FROM sums ORDER BY low DESC LIMIT ?)))"
            " CROSS JOIN cells ON cells.id = cell_id WHERE true",
            query->limit);
}

static bool ranks_all_cells(const RateQuery *query)
{
    return query->by == BY_CELL_BITS && !(sql_filtered(query) & BY_CELL_BITS) &&
           query->order <= ORDER_RATE;
}

static Rows *select_rows(Txn *txn, const RateQuery *query, bool stalls, bool only_failing)
{
    const Rollup *rollup = rollup_for(query);
    bool grouped = query->cluster || !rollup->unique || query->by != rollup->dimensions;

    g_auto(Sql) sql = sql_start("SELECT runs, failed, ");
    each_dimension (dimension, query->by)
        sql_add(&sql, labels[dimension]);
    sql_add(&sql, "stalls FROM (SELECT ");
    sql_add_keys(&sql, query->by);
    sql_add(&sql, grouped ? "stalls, sum(runs) AS runs, sum(failed) AS failed FROM "
                          : "stalls, runs, failed FROM ");
    if (only_failing && ranks_all_cells(query)) {
        add_worst_cells(&sql, query, stalls);
    } else {
        sql_add_rate_source(&sql, query, stalls);
        if (only_failing)
            add_only_failing(&sql, query, stalls);
    }
    if (grouped) {
        sql_add(&sql, " GROUP BY ");
        sql_add_keys(&sql, query->by);
        sql_add(&sql, "stalls");
    }
    sql_add(&sql, only_failing ? ") g WHERE failed > 0" : ") g WHERE runs > 0");
    add_order(&sql, query);
    sql_add(&sql, " LIMIT ? OFFSET ?", query->limit ?: -1, query->offset);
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

static GPtrArray *read_rows(Txn *txn, const RateQuery *query, bool stalls, bool only_failing)
{
    GPtrArray *list = struct_list_new(&rate_row_type);
    for (Rows *rows = select_rows(txn, query, stalls, only_failing); rows_next(rows);)
        g_ptr_array_add(list, read_row(rows, query->by, stalls));
    return list;
}

/* Whether it wants only a few of the many rows that there are by test, those with failures first.
 */
static bool is_short_list_of_tests(const RateQuery *query)
{
    return query->limit && query->limit + query->offset <= SHORT_LIST_ROWS &&
           query->by & BIT(BY_TEST) && !query->cluster && query->order <= ORDER_FAILED;
}

/* The rows with failures are quicker to find, and are usually enough. */
static GPtrArray *read_worst_rows(Txn *txn, const RateQuery *query, bool stalls)
{
    g_autoptr(GPtrArray) rows = read_rows(txn, query, stalls, true);
    return rows->len == query->limit ? g_steal_pointer(&rows)
                                     : read_rows(txn, query, stalls, false);
}

/* Reads one day or commit at a time, the latest first, until there are enough rows. */
static GPtrArray *read_latest_rows(Txn *txn, const RateQuery *query, bool stalls)
{
    bool of_workers = (query->by | sql_filtered(query)) & BIT(BY_WORKER);
    g_auto(Sql) sql = sql_start("SELECT min(day), max(day), commit_id FROM ");
    sql_add(&sql, of_workers ? "rate_worker_places g" : "rate_days g");
    sql_add(&sql, " WHERE stalls = ? AND runs > 0", stalls);
    sql_add_filters(&sql, query, ALL_DIMENSIONS);
    sql_add(&sql, " GROUP BY ");
    sql_add_keys(&sql, query->by & DAY_AND_COMMIT);
    sql_add(&sql, "stalls ORDER BY ");
    add_latest_first(&sql, query->by);
    sql_add(&sql, "stalls");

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
    if (!is_short_list_of_tests(query)) {
        for (Rows *rows = select_rows(txn, query, stalls, false); rows_next(rows);)
            visit(read_row(rows, query->by, stalls), data);
        return;
    }
    RateQuery from_start = *query;
    from_start.limit += query->offset;
    from_start.offset = 0;
    bool by_time = query->by & DAY_AND_COMMIT && query->order == ORDER_USUAL;
    g_autoptr(GPtrArray) short_list =
        (by_time ? read_latest_rows : read_worst_rows)(txn, &from_start, stalls);
    for (int64_t i = query->offset; i < short_list->len; i++)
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

bool store_rate_days(Store *store, const RateQuery *query, DayRange *days, GError **error)
{
    Txn *txn = txn_read(store);
    RateQuery bounded = with_days_of_commits(txn, query);
    int last = bounded.last_day ?: G_MAXINT;
    days->first = (int)txn_int(txn, "SELECT min(day) FROM rate_days WHERE day BETWEEN ? AND ?",
                               bounded.first_day, last);
    days->last = (int)txn_int(txn, "SELECT max(day) FROM rate_days WHERE day BETWEEN ? AND ?",
                              bounded.first_day, last);
    return txn_end(txn, error);
}

bool store_row_was_imported(Store *store, const RateRow *row)
{
    /* Imported runs are counted as native ones that took no time. */
    if (row->engine != ENGINE_NATIVE)
        return false;
    Txn *txn = txn_read(store);
    bool ran_here = txn_int(txn,
                            "SELECT 1 FROM cells CROSS JOIN counts ON cell_id = id"
                            " WHERE (test, arch, config, flavour) = (?, ?, ?, ?) AND engine = ?"
                            " AND purpose = " SQL_PURPOSE_SEARCH " AND wall > 0",
                            row->test, row->arch, row->config, row->flavour, row->engine);
    return txn_end(txn, NULL) && !ran_here;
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
