#include "controller/rates/rates.h"

#include "base/json_items.h"
#include "controller/rates/analysis.h"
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

static json_t *findings_of(Store *store, const Ledger *ledger)
{
    g_autoptr(GPtrArray) texts =
        analysis_findings(ledger, analysis_bar(store_cluster_count(store)));
    return json_texts((const char *const *)texts->pdata);
}

static size_t count_tests(const Ledger *ledger)
{
    g_autoptr(GHashTable) tests = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < ledger->cells->len; i++)
        g_hash_table_add(tests, (void *)ledger_cell(ledger, i)->test);
    return g_hash_table_size(tests);
}

static json_t *notes_on(Store *store, const RateQuery *query, const Ledger *ledger,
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
    if (ledger->partial)
        json_array_append_new(
            notes,
            json_sprintf("Findings are from the %zu tests that failed most.", count_tests(ledger)));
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
    g_autoptr(Ledger) ledger = flagged ? store_ledger(store, query, error) : NULL;
    return ledger ? json_pack("{so so}", "findings", findings_of(store, ledger), "notes",
                              notes_on(store, query, ledger, flagged))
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

static json_t *cell_rows(const Ledger *ledger)
{
    guint count = 2 * ledger->cells->len;
    g_autofree Sum *sums = g_new0(Sum, count + 1);
    ledger_each (sample, ledger)
        add_to(sums, sample->cell, sample);
    qsort(sums, count, sizeof *sums, worst_first);

    json_t *rows = json_array();
    for (const Sum *sum = sums; sum < sums + MIN(count, MOST_CELLS) && sum->runs; sum++) {
        const LedgerCell *cell = ledger_cell(ledger, sum->index);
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
static guint *join_periods(const Ledger *ledger, bool by_commit)
{
    guint *firsts = g_new0(guint, ledger->periods->len + 1);
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    for (guint i = 0; i < ledger->periods->len; i++) {
        const Period *period = ledger_period(ledger, i);
        void *key = GSIZE_TO_POINTER(by_commit ? period->commit : period->day);
        if (!g_hash_table_contains(seen, key))
            g_hash_table_insert(seen, key, GUINT_TO_POINTER(i));
        firsts[i] = GPOINTER_TO_UINT(g_hash_table_lookup(seen, key));
    }
    return firsts;
}

static int earlier_day_first(const void *a, const void *b, void *data)
{
    const Ledger *ledger = data;
    return ledger_period(ledger, ((const Sum *)a)->index)->day -
           ledger_period(ledger, ((const Sum *)b)->index)->day;
}

static json_t *period_rows(const Ledger *ledger, bool by_commit, bool every_cell)
{
    guint count = 2 * ledger->periods->len;
    g_autofree guint *firsts = join_periods(ledger, by_commit);
    g_autofree bool *failing = g_new0(bool, ledger->cells->len + 1);
    g_autofree Sum *sums = g_new0(Sum, count + 1);
    ledger_each (sample, ledger)
        failing[sample->cell] |= sample->hits > 0;
    ledger_each (sample, ledger)
        if (every_cell || failing[sample->cell])
            add_to(sums, firsts[sample->period], sample);
    if (!by_commit)
        g_qsort_with_data(sums, (int)count, sizeof *sums, earlier_day_first, (void *)ledger);

    json_t *rows = json_array();
    for (const Sum *sum = sums; sum < sums + count; sum++) {
        const Period *period = ledger_period(ledger, sum->index);
        if (sum->runs && (!by_commit || *period->sha))
            add_row(rows, name_period(period, by_commit), sum);
    }
    rates_add_intervals(rows);
    return rows;
}

json_t *rates_study(Store *store, const RateQuery *query, GError **error)
{
    g_autoptr(Ledger) ledger = store_ledger(store, query, error);
    if (!ledger)
        return NULL;
    return json_pack("{so so so so sI sb}", "findings", findings_of(store, ledger), "cells",
                     cell_rows(ledger), "commits", period_rows(ledger, true, !query->cluster),
                     "days", period_rows(ledger, false, !query->cluster), "tests",
                     (json_int_t)count_tests(ledger), "partial", ledger->partial);
}

bool rates_describe(Store *store, ClusterId cluster, json_t *into, GError **error)
{
    json_t *study = rates_study(store, &(RateQuery){.cluster = cluster}, error);
    return study && json_object_set_new(into, "rates", study) == 0;
}
