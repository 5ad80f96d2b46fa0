/* Loads the runs behind each row of a table of rates, by commit and day. */
#include "base/list.h"
#include "controller/store/rate_source.h"
#include "controller/store/rates.h"

typedef struct {
    Txn *txn;
    GHashTable *commit_times; /* By CommitId, for all the rows. */
    RateSamples *samples;
    GHashTable *cells; /* Each maps a key to an index in `samples`, plus one. */
    GHashTable *commit_days;
} RowLoader;

static Micros commit_time(RowLoader *loader, CommitId commit)
{
    void *time;
    if (!g_hash_table_lookup_extended(loader->commit_times, GSIZE_TO_POINTER(commit), NULL,
                                      &time)) {
        time =
            GSIZE_TO_POINTER(txn_int(loader->txn, "SELECT time FROM commits WHERE id = ?", commit));
        g_hash_table_insert(loader->commit_times, GSIZE_TO_POINTER(commit), time);
    }
    return (Micros)GPOINTER_TO_SIZE(time);
}

/* The index of KEY's item in ITEMS. A new key adds ITEM. */
static guint find_or_add(GHashTable *indexes, int64_t key, GArray *items, const void *item)
{
    guint position = GPOINTER_TO_UINT(g_hash_table_lookup(indexes, GSIZE_TO_POINTER(key)));
    if (!position) {
        position = g_array_append_vals(items, item, 1)->len;
        g_hash_table_insert(indexes, GSIZE_TO_POINTER(key), GUINT_TO_POINTER(position));
    }
    return position - 1;
}

static void add_sample(RowLoader *loader, Rows *row)
{
    RateSamples *samples = loader->samples;
    CommitDay when = {.commit = rows_int(row, 1), .day = (int)rows_int(row, 2), .sha = ""};
    when.time = commit_time(loader, when.commit) ?: when.day * DAY;
    RateSample sample = {
        .cell = find_or_add(loader->cells, rows_int(row, 0), samples->cells, &(SampledCell){0}),
        .commit_day = find_or_add(loader->commit_days, when.commit << 20 | when.day,
                                  samples->commit_days, &when),
        .runs = rows_int(row, 3),
        .hits = rows_int(row, 4),
    };
    g_array_append_val(samples->samples, sample);
}

/* Sums that have lost their tests can still be told apart by architecture. */
static void read_samples(RowLoader *loader, const RateQuery *query, bool stalls)
{
    bool has_cells = query->cluster || rollup_for(query)->dimensions == ALL_DIMENSIONS;
    g_auto(Sql) sql = sql_start("SELECT ");
    if (has_cells)
        sql_add(&sql, "cell_id * ? + engine, commit_id, day, runs, failed FROM ", ENGINE_COUNT);
    else
        sql_add(&sql, "arch, commit_id, day, runs, failed FROM ");
    sql_add_rate_source(&sql, query, stalls);
    sql_add(&sql, " AND runs + failed > 0");
    for (Rows *rows = sql_rows(loader->txn, &sql); rows_next(rows);)
        add_sample(loader, rows);
}

static RateSamples *load_row(RowLoader *loader, const RateQuery *query, const RateRow *row)
{
    RateQuery own = *query; /* It borrows the filters that it does not replace. */
    own.by = DAY_AND_COMMIT;
    own.exact_test |= (query->by & BIT(BY_TEST)) != 0;
    each_dimension (dimension, query->by) {
        own.filters[dimension] = g_ptr_array_new();
        g_ptr_array_add(own.filters[dimension], (char *)rate_row_label(row, dimension));
    }
    loader->samples = rate_samples_new();
    g_hash_table_remove_all(loader->cells);
    g_hash_table_remove_all(loader->commit_days);
    read_samples(loader, &own, row->stalls);
    each_dimension (dimension, query->by)
        g_ptr_array_unref(own.filters[dimension]);
    rate_samples_sort(loader->samples);
    return loader->samples;
}

GPtrArray *store_row_samples(Store *store, const RateQuery *query, const GPtrArray *rows,
                             GError **error)
{
    g_autoptr(GHashTable) commit_times = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) cells = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) commit_days = g_hash_table_new(NULL, NULL);
    RowLoader loader = {txn_read(store), commit_times, NULL, cells, commit_days};
    GPtrArray *list = list_new(rate_samples_free);
    each_in (const RateRow, row, rows)
        g_ptr_array_add(list, load_row(&loader, query, row));
    return txn_end_with_list(loader.txn, list, error);
}
