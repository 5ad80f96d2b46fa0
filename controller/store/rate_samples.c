/* Loads RateSamples. Their number is bounded, however large the store is. */
#include "controller/store/rate_sql.h"
#include "controller/store/rates.h"

enum {
    MOST_TESTS = 200,
    ENOUGH_SAMPLES = 12000,
    DAYS_EACH_WAY = 90, /* From the latest failure. */
};

typedef struct {
    Txn *txn;
    RateQuery query; /* Borrows its lists. */
    RateSamples *samples;
    GHashTable *cells; /* Each maps a packed key to an index, plus one. */
    GHashTable *commit_days;
} SampleLoader;

static CommitDay read_commit_day(SampleLoader *loader, CommitId commit, int day)
{
    CommitDay commit_day = {
        .commit = commit, .day = day, .sha = "", .subject = "", .time = day * DAY};
    Rows *rows =
        txn_rows(loader->txn, "SELECT sha, subject, time FROM commits WHERE id = ?", commit);
    while (rows_next(rows)) {
        commit_day.sha = rate_samples_intern(loader->samples, rows_text(rows, 0));
        commit_day.subject = rate_samples_intern(loader->samples, rows_text(rows, 1));
        commit_day.time = rows_int(rows, 2) ? rows_int(rows, 2) : commit_day.time;
    }
    return commit_day;
}

static guint find_commit_day(SampleLoader *loader, CommitId commit, int day)
{
    void *key = GSIZE_TO_POINTER((gsize)commit << 32 | (guint)(day + commit * 7919));
    guint position = GPOINTER_TO_UINT(g_hash_table_lookup(loader->commit_days, key));
    if (!position) {
        CommitDay commit_day = read_commit_day(loader, commit, day);
        position = g_array_append_val(loader->samples->commit_days, commit_day)->len;
        g_hash_table_insert(loader->commit_days, key, GUINT_TO_POINTER(position));
    }
    return position - 1;
}

/* The row has a cell's names from column FIRST on. */
static void read_levels(SampleLoader *loader, Rows *rows, int first, const char **levels)
{
    levels[FACTOR_ARCH] = rate_samples_intern(loader->samples, arch_name(rows_int(rows, first)));
    levels[FACTOR_CONFIG] = rate_samples_intern(loader->samples, rows_text(rows, first + 1));
    levels[FACTOR_FLAVOUR] = rate_samples_intern(loader->samples, rows_text(rows, first + 2));
}

/* The cell of a row of samples. */
static guint find_cell(SampleLoader *loader, Rows *rows, const char *test)
{
    EngineKind engine = rows_int(rows, 1);
    void *key = GSIZE_TO_POINTER((gsize)rows_int(rows, 0) * ENGINE_COUNT + engine);
    guint position = GPOINTER_TO_UINT(g_hash_table_lookup(loader->cells, key));
    if (position)
        return position - 1;

    SampledCell cell = {.test = rate_samples_intern(loader->samples, test), .engine = engine};
    read_levels(loader, rows, 5, cell.levels);
    position = g_array_append_val(loader->samples->cells, cell)->len;
    g_hash_table_insert(loader->cells, key, GUINT_TO_POINTER(position));
    return position - 1;
}

/* SQL selects the runs and the hits, and ends in a WHERE clause. */
static void read_samples(SampleLoader *loader, Sql *sql, const char *test)
{
    sql_add(sql, " AND NOT local AND NOT flagged");
    sql_add_filters(sql, &loader->query, ~(1U << BY_TEST));
    Rows *rows = sql_rows(loader->txn, sql);
    while (rows_next(rows)) {
        RateSample sample = {
            .cell = find_cell(loader, rows, test),
            .commit_day = find_commit_day(loader, rows_int(rows, 2), (int)rows_int(rows, 3)),
            .stalls = rows_int(rows, 4),
            .runs = rows_int(rows, 8),
            .hits = rows_int(rows, 9),
        };
        g_array_append_val(loader->samples->samples, sample);
    }
}

static void read_test(SampleLoader *loader, const char *test)
{
    static const char start[] =
        "SELECT cell_id, engine, commit_id, day, stalls, arch, config, flavour, ";
    g_auto(Sql) runs = sql_start(start);
    sql_add(&runs, "runs, failed * ? FROM search_counts WHERE runs > 0 AND test = ?",
            !loader->query.cluster, test);
    read_samples(loader, &runs, test);
    if (loader->query.cluster) {
        g_auto(Sql) hits = sql_start(start);
        sql_add(&hits,
                "0, failed FROM search_failures WHERE cluster_id = ? AND failed > 0"
                " AND cell_id IN (SELECT id FROM cells WHERE test = ?)",
                loader->query.cluster, test);
        read_samples(loader, &hits, test);
    }
}

static void mark_levels_seen(RateSamples *samples, const char *const *levels)
{
    for (Factor factor = 0; factor < FACTOR_COUNT; factor++) {
        if (!samples->seen[factor])
            samples->seen[factor] = g_hash_table_new(NULL, NULL);
        g_hash_table_add(samples->seen[factor], (void *)levels[factor]);
    }
}

/* Reads where and when it failed in any test, sampled or not. Otherwise a finding could say "only
 * on arm32", or that it has stopped, when it fails elsewhere. */
static void read_all_hits(SampleLoader *loader)
{
    RateSamples *samples = loader->samples;
    ClusterId cluster = loader->query.cluster;
    if (!cluster) {
        samples->last_hit.time = G_MAXINT64;
        return;
    }
    Rows *rows = txn_rows(loader->txn,
                          "SELECT arch, config, flavour FROM rate_cluster_places"
                          " WHERE cluster_id = ? AND failed > 0",
                          cluster);
    while (rows_next(rows)) {
        const char *levels[FACTOR_COUNT];
        read_levels(loader, rows, 0, levels);
        mark_levels_seen(samples, levels);
    }
    rows = txn_rows(loader->txn,
                    "SELECT commit_id, day FROM rate_cluster_days JOIN commits ON id = commit_id"
                    " WHERE cluster_id = ? AND failed > 0"
                    " ORDER BY iif(time, time, day * ?) DESC, id DESC, day DESC LIMIT 1",
                    cluster, DAY);
    while (rows_next(rows))
        samples->last_hit = read_commit_day(loader, rows_int(rows, 0), (int)rows_int(rows, 1));
}

static void bound_days(SampleLoader *loader)
{
    RateQuery *query = &loader->query;
    int until = query->last_day ? query->last_day : G_MAXINT;
    int latest =
        (int)(query->cluster
                  ? txn_int(loader->txn,
                            "SELECT max(day) FROM rate_cluster_days"
                            " WHERE cluster_id = ? AND day <= ? AND failed > 0",
                            query->cluster, until)
                  : txn_int(loader->txn, "SELECT max(day) FROM rate_days WHERE day <= ?", until));
    query->first_day = MAX(query->first_day, latest - DAYS_EACH_WAY);
    query->last_day = MIN(until, latest + DAYS_EACH_WAY);
}

RateSamples *store_rate_samples(Store *store, const RateQuery *query, GError **error)
{
    g_autoptr(RateSamples) samples = rate_samples_new();
    g_autoptr(GHashTable) cells = g_hash_table_new(NULL, NULL);
    g_autoptr(GHashTable) commit_days = g_hash_table_new(NULL, NULL);
    SampleLoader loader = {txn_read(store), *query, samples, cells, commit_days};
    bound_days(&loader);

    g_auto(Sql) sql = sql_start("");
    sql_add_failing_tests(&sql, query, MOST_TESTS + 1);
    Rows *tests = sql_rows(loader.txn, &sql);
    for (int count = 0; rows_next(tests); count++) {
        samples->partial = count == MOST_TESTS || samples->samples->len >= ENOUGH_SAMPLES;
        if (!samples->partial)
            read_test(&loader, rows_text(tests, 0));
    }
    if (samples->partial || (query->cluster && !sql_filtered(query)))
        read_all_hits(&loader);
    else
        rate_samples_each (sample, samples)
            if (sample->hits > 0)
                mark_levels_seen(samples, rate_samples_cell(samples, sample->cell)->levels);
    rate_samples_sort(samples);
    return txn_end(loader.txn, error) ? g_steal_pointer(&samples) : NULL;
}
