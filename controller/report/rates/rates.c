#include "controller/report/rates/rates.h"

#include "base/list.h"
#include "controller/model/night.h"
#include "controller/model/rates/analysis.h"
#include "controller/model/rates/row_trend.h"
#include "controller/store/clusters.h"
#include "controller/store/rates.h"
#include "controller/store/trends.h"

enum {
    MOST_CELLS = 100,
    MOST_TRENDS = 1000,
};

bool rates_set_option(Store *store, RateQuery *query, const char *option, const char *value,
                      GError **error)
{
    return rate_query_set(query, option, value, error) &&
           (!g_str_equal(option, "cluster") ||
            store_cluster_find(store, value, &query->cluster, error));
}

static GStrv make_findings(Store *store, const RateSamples *samples)
{
    return analysis_findings(samples, analysis_log_alpha(store_cluster_count(store)));
}

static size_t count_tests(const RateSamples *samples)
{
    g_autoptr(GHashTable) tests = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < samples->cells->len; i++)
        g_hash_table_add(tests, (void *)rate_samples_cell(samples, i)->test);
    return g_hash_table_size(tests);
}

static GStrv make_notes(Store *store, const RateQuery *query, const RateSamples *samples,
                        const GPtrArray *flagged)
{
    GPtrArray *notes = g_ptr_array_new();
    if (query->by & (BY_CELL_BITS | 1U << BY_WORKER) && !(query->by & 1U << BY_TEST))
        g_ptr_array_add(notes, g_strdup("Rows are totals over cells that ran unequally;"
                                        " only the findings compare cell by cell."));
    if (query->cluster && store_cluster_test_count(store, query->cluster) > RATES_CLUSTER_TESTS)
        g_ptr_array_add(notes, g_strdup_printf("Rows are over the %d tests in which it came most.",
                                               RATES_CLUSTER_TESTS));
    if (samples->partial)
        g_ptr_array_add(notes, g_strdup_printf("Findings are from the %zu tests that failed most.",
                                               count_tests(samples)));
    each_in (const FlaggedWorker, flag, flagged)
        g_ptr_array_add(notes, g_strdup_printf("Worker %s is left out since %s: it %s.",
                                               flag->worker, flag->since, flag->reason));
    g_ptr_array_add(notes, NULL);
    return (GStrv)g_ptr_array_free(notes, false);
}

RateTable *rates_rows(Store *store, const RateQuery *query, GError **error)
{
    g_autoptr(RateTable) table = g_new0(RateTable, 1);
    table->by = query->by;
    table->rows = store_rates(store, query, error);
    return table->rows ? g_steal_pointer(&table) : NULL;
}

bool rates_add_findings(Store *store, const RateQuery *query, RateTable *table, GError **error)
{
    g_autoptr(GPtrArray) flagged = store_flagged_workers(store, error);
    g_autoptr(RateSamples) samples = flagged ? store_rate_samples(store, query, error) : NULL;
    DayRange days;
    if (!samples || !store_rate_days(store, query, &days, error))
        return false;
    table->since = days.last ? clock_format_day(days.first) : NULL;
    table->until = days.last ? clock_format_day(days.last) : NULL;
    table->findings = make_findings(store, samples);
    table->notes = make_notes(store, query, samples, flagged);
    return true;
}

bool rates_add_trends(Store *store, const RateQuery *query, RateTable *table, GError **error)
{
    if (query->by & (1U << BY_DAY | 1U << BY_COMMIT) || table->rows->len > MOST_TRENDS)
        return true;
    g_autoptr(GPtrArray) samples = store_row_samples(store, query, table->rows, error);
    for (guint i = 0; samples && i < samples->len; i++)
        ((RateRow *)table->rows->pdata[i])->trend = row_trend_new(samples->pdata[i]);
    return samples != NULL;
}

RateTable *rates_table(Store *store, const RateQuery *query, GError **error)
{
    g_autoptr(RateTable) table = rates_rows(store, query, error);
    return table && rates_add_findings(store, query, table, error) ? g_steal_pointer(&table) : NULL;
}

typedef struct {
    guint index; /* Of a cell or a CommitDay. */
    bool stalls;
    int64_t runs;
    int64_t hits;
} Sum;

/* Adds SAMPLE to SUMS, which has a pair for each index: plain, and with stalls. */
static void add_sample(Sum *sums, guint index, const RateSample *sample)
{
    Sum *sum = &sums[2 * index + sample->stalls];
    *sum = (Sum){index, sample->stalls, sum->runs + sample->runs, sum->hits + sample->hits};
}

static RateRow *add_row(GPtrArray *rows, const Sum *sum)
{
    RateRow *row = rate_row_new(sum->stalls, sum->runs, sum->hits);
    g_ptr_array_add(rows, row);
    return row;
}

static int worst_first(const void *first, const void *second)
{
    const Sum *a = first;
    const Sum *b = second;
    double gap = stats_interval(b->hits, b->runs).low - stats_interval(a->hits, a->runs).low;
    return gap > 0 ? 1 : gap < 0 ? -1 : (a->runs < b->runs) - (a->runs > b->runs);
}

static GPtrArray *cell_rows(Store *store, const RateSamples *samples)
{
    guint count = 2 * samples->cells->len;
    g_autofree Sum *sums = g_new0(Sum, count + 1);
    rate_samples_each (sample, samples)
        add_sample(sums, sample->cell, sample);
    qsort(sums, count, sizeof *sums, worst_first);

    GPtrArray *rows = struct_list_new(&rate_row_type);
    for (const Sum *sum = sums; sum < sums + MIN(count, MOST_CELLS) && sum->runs; sum++) {
        const SampledCell *cell = rate_samples_cell(samples, sum->index);
        RateRow *row = add_row(rows, sum);
        row->test = g_strdup(cell->test);
        arch_parse(cell->levels[FACTOR_ARCH], &row->arch, NULL);
        row->config = g_strdup(cell->levels[FACTOR_CONFIG]);
        row->flavour = g_strdup(cell->levels[FACTOR_FLAVOUR]);
        row->engine = cell->engine;
        bool is_build = g_str_equal(row->test, BUILD_TEST);
        row->imported = !is_build && store_row_was_imported(store, row);
        if (is_build || row->imported)
            row->engine = ENGINE_COUNT;
    }
    return rows;
}

static void label_row(RateRow *row, const CommitDay *commit_day, bool by_commit)
{
    if (by_commit) {
        row->commit = g_new(RateCommit, 1);
        *row->commit = (RateCommit){g_strdup(commit_day->sha), g_strdup(commit_day->subject)};
    } else {
        row->day = clock_format_day(commit_day->day);
    }
}

/* For each CommitDay, the index of the first with the same commit, or else the same day. */
static guint *group_commit_days(const RateSamples *samples, bool by_commit)
{
    guint *group = g_new0(guint, samples->commit_days->len + 1);
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < samples->commit_days->len; i++) {
        const CommitDay *commit_day = rate_samples_commit_day(samples, i);
        void *key = GSIZE_TO_POINTER(by_commit ? commit_day->commit : commit_day->day);
        if (!g_hash_table_contains(seen, key))
            g_hash_table_insert(seen, key, GUINT_TO_POINTER(i));
        group[i] = GPOINTER_TO_UINT(g_hash_table_lookup(seen, key));
    }
    return group;
}

static int earlier_day_first(const void *a, const void *b, void *data)
{
    const RateSamples *samples = data;
    return rate_samples_commit_day(samples, ((const Sum *)a)->index)->day -
           rate_samples_commit_day(samples, ((const Sum *)b)->index)->day;
}

static GPtrArray *timeline_rows(const RateSamples *samples, bool by_commit, bool every_cell)
{
    guint count = 2 * samples->commit_days->len;
    g_autofree guint *group = group_commit_days(samples, by_commit);
    g_autofree bool *failing = g_new0(bool, samples->cells->len + 1);
    g_autofree Sum *sums = g_new0(Sum, count + 1);
    rate_samples_each (sample, samples)
        failing[sample->cell] |= sample->hits > 0;
    rate_samples_each (sample, samples)
        if (every_cell || failing[sample->cell])
            add_sample(sums, group[sample->commit_day], sample);
    if (!by_commit)
        g_qsort_with_data(sums, (int)count, sizeof *sums, earlier_day_first, (void *)samples);

    GPtrArray *rows = struct_list_new(&rate_row_type);
    for (const Sum *sum = sums; sum < sums + count; sum++) {
        const CommitDay *commit_day = rate_samples_commit_day(samples, sum->index);
        if (sum->runs && (!by_commit || *commit_day->sha))
            label_row(add_row(rows, sum), commit_day, by_commit);
    }
    return rows;
}

RateStudy *rates_study(Store *store, const RateQuery *query, GError **error)
{
    g_autoptr(RateSamples) samples = store_rate_samples(store, query, error);
    if (!samples)
        return NULL;
    RateStudy *study = g_new(RateStudy, 1);
    *study = (RateStudy){
        .findings = make_findings(store, samples),
        .cells = cell_rows(store, samples),
        .commits = timeline_rows(samples, true, !query->cluster),
        .days = timeline_rows(samples, false, !query->cluster),
        .tests = (int64_t)count_tests(samples),
        .partial = samples->partial,
    };
    return study;
}
