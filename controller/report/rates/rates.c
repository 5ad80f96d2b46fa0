#include "controller/report/rates/rates.h"

#include "base/json_items.h"
#include "controller/model/rates/analysis.h"
#include "controller/store/rates.h"
#include "controller/store/trends.h"

enum {
    MOST_CELLS = 100
};

void rates_add_interval(json_t *row)
{
    Interval interval = stats_interval(json_get_int(row, "failed"), json_get_int(row, "runs"));
    json_put(row, "rate", json_real(interval.rate));
    json_put(row, "low", json_real(interval.low));
    json_put(row, "high", json_real(interval.high));
}

void rates_add_intervals(json_t *rows)
{
    for (size_t i = 0; i < json_array_size(rows); i++)
        rates_add_interval(json_array_get(rows, i));
}

static json_t *findings_of(Store *store, const RateSamples *samples)
{
    g_autoptr(GPtrArray) texts =
        analysis_findings(samples, analysis_bar(store_cluster_count(store)));
    return json_texts((const char *const *)texts->pdata);
}

static size_t count_tests(const RateSamples *samples)
{
    g_autoptr(GHashTable) tests = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < samples->cells->len; i++)
        g_hash_table_add(tests, (void *)rate_samples_cell(samples, i)->test);
    return g_hash_table_size(tests);
}

static json_t *notes_on(Store *store, const RateQuery *query, const RateSamples *samples,
                        const json_t *flagged)
{
    json_t *notes = json_array();
    if (query->by & (1U << BY_ARCH | 1U << BY_CONFIG | 1U << BY_FLAVOUR | 1U << BY_WORKER) &&
        !(query->by & 1U << BY_TEST))
        json_array_append_new(notes, json_string("Rows are totals over cells that ran unequally;"
                                                 " only the findings compare cell by cell."));
    if (query->cluster && store_cluster_test_count(store, query->cluster) > RATES_CLUSTER_TESTS)
        json_array_append_new(
            notes,
            json_sprintf("Rows are over the %d tests in which it came most.", RATES_CLUSTER_TESTS));
    if (samples->partial)
        json_array_append_new(notes,
                              json_sprintf("Findings are from the %zu tests that failed most.",
                                           count_tests(samples)));
    each_item (worker, flagged)
        json_array_append_new(notes, json_sprintf("Worker %s is left out since %s: it %s.",
                                                  json_get_text(worker, "worker"),
                                                  json_get_text(worker, "since"),
                                                  json_get_text(worker, "reason")));
    return notes;
}

json_t *rates_grouping(const RateQuery *query)
{
    json_t *by = json_array();
    for (Dimension dimension = 0; dimension < BY_COUNT; dimension++)
        if (query->by & 1U << dimension)
            json_array_append_new(by, json_string(dimension_name(dimension)));
    return by;
}

json_t *rates_table(Store *store, const RateQuery *query, GError **error)
{
    json_t *rows = store_rates(store, query, error);
    rates_add_intervals(rows);
    return rows ? json_pack("{so so}", "by", rates_grouping(query), "rows", rows) : NULL;
}

json_t *rates_remarks(Store *store, const RateQuery *query, GError **error)
{
    g_autoptr(json_t) flagged = store_flagged_workers(store, error);
    g_autoptr(RateSamples) samples = flagged ? store_rate_samples(store, query, error) : NULL;
    return samples ? json_pack("{so so}", "findings", findings_of(store, samples), "notes",
                               notes_on(store, query, samples, flagged))
                   : NULL;
}

json_t *rates_answer(Store *store, const RateQuery *query, GError **error)
{
    g_autoptr(json_t) answer = rates_table(store, query, error);
    json_t *remarks = answer ? rates_remarks(store, query, error) : NULL;
    return json_object_update_new(answer, remarks) == 0 ? g_steal_pointer(&answer) : NULL;
}

typedef struct {
    guint index; /* Of a cell or a period. */
    bool stalls;
    int64_t runs;
    int64_t hits;
} Sum;

/* Adds SAMPLE to SUMS, which has a pair for each index: plain, and with stalls. */
static void add_to(Sum *sums, guint index, const Sample *sample)
{
    Sum *sum = &sums[2 * index + sample->stalls];
    *sum = (Sum){index, sample->stalls, sum->runs + sample->runs, sum->hits + sample->hits};
}

/* Takes NAMES. */
static void add_row(json_t *rows, json_t *names, const Sum *sum)
{
    json_object_update_new(names,
                           json_pack("{sb sI sI}", "stalls", sum->stalls, "runs",
                                     (json_int_t)sum->runs, "failed", (json_int_t)sum->hits));
    json_array_append_new(rows, names);
}

static int worst_first(const void *first, const void *second)
{
    const Sum *a = first;
    const Sum *b = second;
    double gap = stats_interval(b->hits, b->runs).low - stats_interval(a->hits, a->runs).low;
    return gap > 0 ? 1 : gap < 0 ? -1 : (a->runs < b->runs) - (a->runs > b->runs);
}

static json_t *cell_rows(const RateSamples *samples)
{
    guint count = 2 * samples->cells->len;
    g_autofree Sum *sums = g_new0(Sum, count + 1);
    rate_samples_each(sample, samples) add_to(sums, sample->cell, sample);
    qsort(sums, count, sizeof *sums, worst_first);

    json_t *rows = json_array();
    for (const Sum *sum = sums; sum < sums + MIN(count, MOST_CELLS) && sum->runs; sum++) {
        const SampledCell *cell = rate_samples_cell(samples, sum->index);
        add_row(rows,
                json_pack("{so ss so so ss}", "test", json_text(cell->test), "arch",
                          cell->levels[FACTOR_ARCH], "config",
                          json_text(cell->levels[FACTOR_CONFIG]), "flavour",
                          json_text(cell->levels[FACTOR_FLAVOUR]), "engine",
                          engine_kind_name(cell->engine)),
                sum);
    }
    rates_add_intervals(rows);
    return rows;
}

static json_t *name_period(const Period *period, bool by_commit)
{
    g_autofree char *day = clock_format(period->day * DAY);
    return by_commit ? json_pack("{so so}", "commit", json_text(period->sha), "subject",
                                 json_text(period->subject))
                     : json_pack("{ss#}", "day", day, (int)strcspn(day, " "));
}

/* For each period, the first that is in the same commit or day. */
static guint *join_periods(const RateSamples *samples, bool by_commit)
{
    guint *firsts = g_new0(guint, samples->periods->len + 1);
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < samples->periods->len; i++) {
        const Period *period = rate_samples_period(samples, i);
        void *key = GSIZE_TO_POINTER(by_commit ? period->commit : period->day);
        if (!g_hash_table_contains(seen, key))
            g_hash_table_insert(seen, key, GUINT_TO_POINTER(i));
        firsts[i] = GPOINTER_TO_UINT(g_hash_table_lookup(seen, key));
    }
    return firsts;
}

static int earlier_day_first(const void *a, const void *b, void *data)
{
    const RateSamples *samples = data;
    return rate_samples_period(samples, ((const Sum *)a)->index)->day -
           rate_samples_period(samples, ((const Sum *)b)->index)->day;
}

static json_t *period_rows(const RateSamples *samples, bool by_commit, bool every_cell)
{
    guint count = 2 * samples->periods->len;
    g_autofree guint *firsts = join_periods(samples, by_commit);
    g_autofree bool *failing = g_new0(bool, samples->cells->len + 1);
    g_autofree Sum *sums = g_new0(Sum, count + 1);
    rate_samples_each(sample, samples) failing[sample->cell] |= sample->hits > 0;
    rate_samples_each(sample, samples) if (every_cell || failing[sample->cell])
        add_to(sums, firsts[sample->period], sample);
    if (!by_commit)
        g_qsort_with_data(sums, (int)count, sizeof *sums, earlier_day_first, (void *)samples);

    json_t *rows = json_array();
    for (const Sum *sum = sums; sum < sums + count; sum++) {
        const Period *period = rate_samples_period(samples, sum->index);
        if (sum->runs && (!by_commit || *period->sha))
            add_row(rows, name_period(period, by_commit), sum);
    }
    rates_add_intervals(rows);
    return rows;
}

json_t *rates_study(Store *store, const RateQuery *query, GError **error)
{
    g_autoptr(RateSamples) samples = store_rate_samples(store, query, error);
    if (!samples)
        return NULL;
    return json_pack("{so so so so sI sb}", "findings", findings_of(store, samples), "cells",
                     cell_rows(samples), "commits", period_rows(samples, true, !query->cluster),
                     "days", period_rows(samples, false, !query->cluster), "tests",
                     (json_int_t)count_tests(samples), "partial", samples->partial);
}

bool rates_describe(Store *store, ClusterId cluster, json_t *into, GError **error)
{
    json_t *study = rates_study(store, &(RateQuery){.cluster = cluster}, error);
    return study && json_object_set_new(into, "rates", study) == 0;
}
