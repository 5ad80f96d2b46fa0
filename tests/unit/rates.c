/* Rates, findings, alerts and reports, from runs recorded in a real store. */
#include "controller/report/rates/rates.h"
#include "base/list.h"
#include "base/process.h"
#include "base/random.h"
#include "controller/report/night/final.h"
#include "controller/report/night/read.h"
#include "controller/report/rates/export.h"
#include "controller/report/rates/review.h"
#include "controller/store/names.h"
#include "controller/store/night_log.h"
#include "controller/store/runs.h"
#include "controller/store/trends.h"
#include "controller/store/txn.h"
#include "controller/store/upkeep.h"
#include "tests/support/support.h"

enum {
    FIRST_DAY = 20000
};

/* Runs of one cell. Each day has a commit of its own, whose sha is its number. */
typedef struct {
    int day;
    int runs;
    int failed;
    const char *test;
    Arch arch;
    const char *config;
    const char *worker;
    const char *bug;
    bool stalls;
    bool local;
    Purpose purpose;
} Batch;

static Store *new_store(void)
{
    g_autofree char *folder = support_folder();
    return store_open(folder, STORE_CREATE, NULL);
}

static Evidence *assertion(const char *function)
{
    Evidence *evidence = evidence_new();
    Finding *finding = finding_new();
    finding->format = g_strdup("glibc-assert");
    finding->asserted = true;
    finding->function = g_strdup(function);
    finding->message = g_strconcat(function, "_is_sound()", NULL);
    g_ptr_array_add(evidence->findings, finding);
    return evidence;
}

static void record_runs(Store *store, Batch batch)
{
    g_autofree char *sha = g_strdup_printf("%s%07d", batch.local ? "bad" : "abc", batch.day);
    Commit commit = {.sha = sha, .time = (FIRST_DAY + batch.day) * DAY};
    g_autoptr(GBytes) plan = batch.stalls ? g_bytes_new("", 0) : NULL;
    g_autoptr(GError) error = NULL;
    Txn *txn = txn_write(store);
    RunRecord record = {
        .cell = store_cell(store, batch.test ?: "alloc", batch.arch, batch.config ?: "normal",
                           "default", NULL),
        .arch = batch.arch,
        .commit = store_commit(store, &commit, batch.local, NULL),
        .worker = store_worker(store, batch.worker ?: "local", NULL),
        .finished = commit.time + HOUR,
        .spec = &(RunSpec){.stalls = plan, .purpose = batch.purpose},
    };
    for (int i = 0; i < batch.runs; i++) {
        g_autoptr(RunReport) report = run_report_new();
        report->result.outcome = i < batch.failed ? OUTCOME_ASSERT : OUTCOME_PASS;
        /* Two cases that fail alike are still one failed run. */
        for (int cases = 0; i < batch.failed && cases <= i % 2; cases++)
            run_report_add_failure(report, NULL, assertion(batch.bug ?: "heap"));
        record.report = report;
        store_record(store, &record, NULL, NULL, NULL);
    }
    store_flush(store, NULL);
    txn_end(txn, &error);
    g_assert_no_error(error);
}

/* The statement's first value, if it has one. */
static int64_t run_sql(Store *store, const char *statement)
{
    g_autoptr(GError) error = NULL;
    Txn *txn = txn_write(store);
    int64_t value = txn_int(txn, statement);
    txn_end(txn, &error);
    g_assert_no_error(error);
    return value;
}

/* OPTIONS are names and values. */
static RateTable *query_rates(Store *store, const char *const *options)
{
    g_auto(RateQuery) query = {0};
    g_autoptr(GError) error = NULL;
    for (; *options; options += 2)
        g_assert_true(rates_set_option(store, &query, options[0], options[1], NULL));
    RateTable *table = rates_table(store, &query, &error);
    g_assert_no_error(error);
    return table;
}

static void assert_findings(Store *store, const char *expected)
{
    g_autoptr(RateTable) table = query_rates(store, STRINGS("by", "test", "cluster", "1"));
    g_autofree char *all = g_strjoinv("; ", table->findings);
    if (!g_pattern_match_simple(expected, all))
        g_assert_cmpstr(all, ==, expected);
}

typedef struct {
    int64_t runs;
    int64_t failed;
} RateTotals;

static RateTotals totals(Store *store, const char *const *options)
{
    g_autoptr(RateTable) table = query_rates(store, options);
    RateTotals sum = {0};
    each_in (const RateRow, row, table->rows) {
        sum.runs += row->runs;
        sum.failed += row->failed;
    }
    return sum;
}

static int64_t review_and_count_alerts(Store *store, const char *kind)
{
    g_autoptr(GError) error = NULL;
    rates_review(store, &error);
    g_assert_no_error(error);
    g_autofree char *statement =
        g_strdup_printf("SELECT count(*) FROM alerts WHERE kind = '%s'", kind);
    return run_sql(store, statement);
}

static void only_search_runs_on_the_branch_count(void)
{
    g_autoptr(Store) store = new_store();
    record_runs(store, (Batch){0, 100, .failed = 4});
    record_runs(store, (Batch){0, 10, 9, .stalls = true});
    record_runs(store, (Batch){0, 50, 50, .local = true});
    record_runs(store, (Batch){0, 50, 50, .purpose = PURPOSE_REPRO});
    for (const char *const *by = STRINGS("test", "arch", "cell", "day", "commit", "worker",
                                         "test,day", "worker,cell", "worker,arch");
         *by; by++) {
        for (const char *const *filter = STRINGS("limit", "cluster"); *filter; filter++) {
            g_autoptr(RateTable) table = query_rates(store, STRINGS("by", *by, *filter, "1"));
            g_autofree char *csv = rates_csv(table);
            g_assert_cmpuint(table->rows->len, ==, 2);
            g_assert_nonnull(strstr(csv, ",false,100,4,0.04,"));
            g_assert_nonnull(strstr(csv, ",true,10,9,0.9,"));
        }
    }
}

static void filters_choose_runs(void)
{
    g_autoptr(Store) store = new_store();
    record_runs(store, (Batch){0, 1, .test = "gc/a[1]"});
    record_runs(store, (Batch){1, 2, .test = "gc/é", .arch = ARCH_AARCH64});
    record_runs(store, (Batch){2, 4, .test = "jit", .config = "tiny", .worker = "far"});
    g_assert_cmpint(totals(store, STRINGS("by", "day", "test", "gc/*")).runs, ==, 3);
    g_assert_cmpint(totals(store, STRINGS("by", "test", "test", "*[1]")).runs, ==, 1);
    g_assert_cmpint(totals(store, STRINGS("by", "test", "arch", "ARM64")).runs, ==, 2);
    g_assert_cmpint(totals(store, STRINGS("by", "arch", "config", "Tiny, other")).runs, ==, 4);
    g_assert_cmpint(totals(store, STRINGS("by", "test", "worker", "far")).runs, ==, 4);
    record_runs(store, (Batch){2, 8, 1, .test = "z"});
    record_runs(store, (Batch){2, 16, 2, .test = "y", .arch = ARCH_X86_32});
    g_assert_cmpint(totals(store, STRINGS("by", "test", "arch", "arm32", "limit", "1")).runs, ==,
                    8);
    g_assert_cmpint(totals(store, STRINGS("by", "cell", "since", "2024-10-06", "limit", "2")).runs,
                    ==, 24);
    g_assert_cmpint(totals(store, STRINGS("by", "test", "arch", "arm32", "limit", "9")).runs, ==,
                    13);
    g_assert_cmpint(totals(store, STRINGS("by", "test", "commit", "ABC0000001")).runs, ==, 2);
    g_assert_cmpint(totals(store, STRINGS("by", "test", "since", "2024-10-05")).runs, ==, 30);
    g_assert_cmpint(totals(store, STRINGS("by", "arch", "until", "2024-10-05")).runs, ==, 3);
}

static void says_where_it_fails(void)
{
    g_autoptr(Store) store = new_store();
    for (Arch arch = 0; arch < ARCH_COUNT; arch++) {
        int narrow = arch_info(arch)->bits == 32;
        record_runs(store, (Batch){0, 200, 4 * narrow, .arch = arch});
        record_runs(store, (Batch){0, 100, 16 * narrow, .arch = arch, .config = "gcstress0xc"});
    }
    assert_findings(store, "only on 32-bit (40 in 600 runs, against 0 in 600); "
                           "8x likelier under gcstress0xc (32 in 400 runs, against 8 in 800)");
}

static void uneven_scheduling_is_no_finding(void)
{
    g_autoptr(Store) store = new_store();
    for (int day = 0; day < 6; day++) {
        int favoured = day < 3 ? 20 : 400;
        record_runs(store, (Batch){day, favoured, favoured / 5, .test = "flaky"});
        record_runs(store, (Batch){day, 20, 4, .test = "flaky", .arch = ARCH_X86_64});
        record_runs(store, (Batch){day, 200, 1, .arch = ARCH_X86_64});
        record_runs(store, (Batch){day, 5 * day, 2 * day, .test = "flaky", .stalls = true});
    }
    assert_findings(store, "");
    g_assert_cmpint(review_and_count_alerts(store, "regression"), ==, 0);
}

static void each_change_has_one_alert(void)
{
    g_autoptr(Store) store = new_store();
    int day = 0;
    for (; day < 8; day++) {
        record_runs(store, (Batch){day, 400, .failed = day < 5 ? 4 : 40});
        g_assert_cmpint(review_and_count_alerts(store, "regression"), ==, day >= 5);
    }
    assert_findings(store, "rose 10x between commits abc0000004 and abc0000005 (*)");
    record_runs(store, (Batch){day++, 400, .failed = 40});
    record_runs(store, (Batch){day++, 400, .failed = 200});
    g_assert_cmpint(review_and_count_alerts(store, "regression"), ==, 2);

    record_runs(store, (Batch){day++, .runs = 10});
    g_assert_cmpint(review_and_count_alerts(store, "gone"), ==, 0);
    for (; day < 14; day++) {
        record_runs(store, (Batch){day, .runs = 330});
        g_assert_cmpint(review_and_count_alerts(store, "gone"), ==, 1);
    }
    assert_findings(store, "no failure in 1,000 runs where 95 were expected*");
    g_autoptr(GPtrArray) stopped = store_stopped_clusters(store, NULL);
    g_assert_cmpuint(stopped->len, ==, 1);
    const StoppedCluster *cluster = stopped->pdata[0];
    g_assert_cmpstr(cluster->failing, ==, "abc0000009");
    g_assert_cmpstr(cluster->passing, ==, "abc0000011");

    record_runs(store, (Batch){day, 1, .failed = 1});
    g_assert_cmpint(run_sql(store, "SELECT count(*) FROM trends WHERE direction = 'stopped'"), ==,
                    0);
    g_assert_cmpint(review_and_count_alerts(store, "new"), ==, 1);
}

static void a_fixed_cluster_that_comes_back_is_reopened(void)
{
    g_autoptr(Store) store = new_store();
    record_runs(store, (Batch){1, 2, .failed = 1});
    run_sql(store, "UPDATE clusters SET state = 'fixed', state_changed = 1");
    store_begin_night(store, 0, NULL, NULL);
    record_runs(store, (Batch){0, 2, .failed = 1});
    record_runs(store, (Batch){1, 2, .failed = 1});
    record_runs(store, (Batch){2, 2, 1, .local = true});
    record_runs(store, (Batch){2, 2, 1, .purpose = PURPOSE_BISECT});
    g_assert_true(run_sql(store, "SELECT state = 'fixed' FROM clusters"));
    record_runs(store, (Batch){2, 2, .failed = 2});
    g_assert_true(run_sql(store, "SELECT state = 'open' FROM clusters"));
    g_assert_cmpint(review_and_count_alerts(store, "reopened"), ==, 1);
}

static void a_bad_worker_is_left_out_while_it_is_bad(void)
{
    g_autoptr(Store) store = new_store();
    for (int day = 0; day < 4; day++) {
        record_runs(store, (Batch){day, 200, .failed = 2});
        record_runs(store, (Batch){day, 200, day == 1 || day == 2 ? 60 : 2, .worker = "rusty"});
        /* This one fails a lot, but only in a test that no other worker runs. */
        record_runs(store,
                    (Batch){day, 20, 20, .worker = "unlucky", .test = "broken", .bug = "loader"});
        g_assert_cmpint(review_and_count_alerts(store, "regression"), ==, 0);
        g_autoptr(GPtrArray) flagged = store_flagged_workers(store, NULL);
        g_assert_cmpuint(flagged->len, ==, day == 1 || day == 2);
    }
    g_assert_cmpint(totals(store, STRINGS("by", "test", "test", "alloc")).runs, ==, 1200);
    g_assert_cmpint(totals(store, STRINGS("by", "day", "cluster", "1")).failed, ==, 12);
    g_assert_cmpint(totals(store, STRINGS("by", "day", "worker", "rusty")).failed, ==, 124);
}

static void assert_sums_match_facts(Store *store)
{
    for (const char *const *table = STRINGS("cells", "tests", "test_days", "days"); *table;
         table++) {
        g_autofree char *statement = g_strdup_printf(
            "SELECT (SELECT total(runs), total(failed * (1 + stalls)) FROM rate_%s) = (SELECT "
            "total(runs),"
            " total(failed * (1 + stalls)) FROM search_counts WHERE NOT local AND NOT flagged)",
            *table);
        g_assert_true(run_sql(store, statement));
    }
    for (const char *const *table = STRINGS("tests", "days", "places"); *table; table++) {
        g_autofree char *statement = g_strdup_printf(
            "SELECT (SELECT total(failed * cluster_id) FROM rate_cluster_%s) = (SELECT "
            "total(cluster_id) FROM"
            " (SELECT DISTINCT run_id, cluster_id FROM failures JOIN failed_runs r ON r.id = run_id"
            " WHERE NOT local AND NOT flagged))",
            *table);
        g_assert_true(run_sql(store, statement));
    }
    g_assert_true(run_sql(store,
                          "SELECT (SELECT total(runs), total(failed) FROM rate_worker_places) ="
                          " (SELECT total(runs), total(failed) FROM rate_workers)"));
    g_assert_true(run_sql(store, "SELECT (SELECT total(runs) FROM rate_workers) ="
                                 " (SELECT total(runs) FROM search_counts WHERE NOT local)"));
}

static void sums_follow_every_change(void)
{
    g_autoptr(Store) store = new_store();
    Random random = {3};
    for (int step = 0; step < 240; step++) {
        uint64_t bits = random_next(&random);
        record_runs(store,
                    (Batch){step / 20, 4, (int)(bits % 4), .test = bits & 4 ? "a" : "b",
                            .worker = bits & 8 ? "w" : NULL, .bug = bits & 16 ? "heap" : "loader",
                            .stalls = bits & 32, .local = bits % 7 == 0});
        if (step % 11 == 10)
            run_sql(store, "UPDATE failures SET cluster_id = 3 - cluster_id WHERE id % 3 = 0");
        if (step % 50 == 49)
            run_sql(store, "UPDATE commits SET local = 0 WHERE id % 2");
        if (step % 70 == 30)
            g_assert_true(store_flag_worker(store, 2, FIRST_DAY + step / 20 - 3, "test", NULL));
        if (step % 70 == 69)
            run_sql(store,
                    "UPDATE worker_flags SET last_day = first_day + 3 WHERE last_day IS NULL");
        assert_sums_match_facts(store);
    }
    g_assert_cmpint(run_sql(store, "SELECT sum(failed) FROM rate_cluster_days"), >, 0);
}

/* A short list has its own query, which skips most tests. */
static void assert_starts_the_whole_list(Store *store, const char *by, const char *filter,
                                         const char *value)
{
    g_autoptr(RateTable) whole = query_rates(store, STRINGS("by", by, filter, value));
    g_autoptr(RateTable) head = query_rates(store, STRINGS("by", by, filter, value, "limit", "3"));
    g_assert_cmpuint(head->rows->len, ==, 3);
    g_ptr_array_set_size(whole->rows, 3);
    g_autoptr(json_t) expected = struct_list_to_json(&rate_row_type, whole->rows);
    g_autoptr(json_t) actual = struct_list_to_json(&rate_row_type, head->rows);
    g_assert_true(json_equal(actual, expected));
}

/* Cells are ranked by a query of their own, with a filter by day or without one. */
static void pages_of_cells_make_up_the_whole_list(void)
{
    g_autoptr(Store) store = new_store();
    for (int i = 0; i < 12; i++) {
        g_autofree char *test = g_strdup_printf("test-%d", i);
        record_runs(store, (Batch){i % 2, 10 + 20 * (i % 3), i % 4, .test = test});
        record_runs(store, (Batch){1, 10, i % 2, .test = test, .arch = ARCH_AARCH64});
    }
    for (int first_day = 0; first_day <= FIRST_DAY + 1; first_day += FIRST_DAY + 1) {
        RateQuery query = {.by = BY_CELL_BITS, .first_day = first_day};
        g_autoptr(RateTable) whole = rates_rows(store, &query, NULL);
        g_autoptr(GPtrArray) paged = struct_list_new(&rate_row_type);
        for (query.limit = 5; query.offset < whole->rows->len; query.offset += query.limit) {
            g_autoptr(RateTable) page = rates_rows(store, &query, NULL);
            g_ptr_array_extend_and_steal(paged, g_steal_pointer(&page->rows));
        }
        g_autoptr(json_t) expected = struct_list_to_json(&rate_row_type, whole->rows);
        g_autoptr(json_t) actual = struct_list_to_json(&rate_row_type, paged);
        g_assert_cmpuint(paged->len, >, 15);
        g_assert_true(json_equal(actual, expected));
    }
}

static void short_lists_have_the_worst_tests(void)
{
    g_autoptr(Store) store = new_store();
    /* The tests that fail most in all are those that fail least on AArch64. */
    for (int i = 0; i < 20; i++) {
        g_autofree char *test = g_strdup_printf("test-%d", i);
        record_runs(store, (Batch){0, 60, 60 - 3 * i, .test = test});
        record_runs(store, (Batch){1, 20, i, .test = test, .arch = ARCH_AARCH64, .worker = "far"});
    }
    for (const char *const *by = STRINGS("test", "test,config", "cell", "test,worker",
                                         "test,commit", "cell,day", "test,day,commit,worker");
         *by; by++) {
        assert_starts_the_whole_list(store, *by, "arch", "aarch64");
        assert_starts_the_whole_list(store, *by, "config", "normal");
        assert_starts_the_whole_list(store, *by, "since", "2024-10-05");
        assert_starts_the_whole_list(store, *by, "worker", "far");
        assert_starts_the_whole_list(store, *by, "commit", "abc0000000");
    }

    /* The latest day and commit have too few rows to fill the list. */
    record_runs(store, (Batch){2, 70, 66, .test = "test-7"});
    assert_starts_the_whole_list(store, "test,commit", "config", "normal");
    assert_starts_the_whole_list(store, "cell,day", "arch", "arm32");
}

static void folded_passes_stay_in_reports(void)
{
    g_autoptr(Store) store = new_store();
    Micros start = FIRST_DAY * DAY;
    OldPasses passes;
    record_runs(store, (Batch){0, 3000, .failed = 2});
    record_runs(store, (Batch){1, 500, .failed = 1});
    record_runs(store, (Batch){2, 7, .purpose = PURPOSE_SHRINK});
    store_begin_night(store, start + DAY + HOUR / 2, NULL, NULL);

    g_assert_true(store_old_passes(store, clock_wall(), &passes, NULL));
    g_assert_true(store_fold_passes(store, &passes, NULL, NULL));
    g_assert_cmpint(run_sql(store, "SELECT count(*) FROM runs"), ==, 3507 - passes.count);
    g_assert_cmpint(passes.count, ==, 3503);

    enum {
        LATEST_NIGHT = -1
    };
    /* A report asked for from among folded passes starts where their day or night does. */
    const struct {
        Micros asked, since;
        int passed;
    } cases[] = {
        {start, start, 3497},
        {start + MINUTE, start, 3497},
        {start + 2 * HOUR, start + 2 * HOUR, 499},
        {start + DAY + HOUR - 1, start + DAY + HOUR / 2, 499},
        {LATEST_NIGHT, start + DAY + HOUR / 2, 499},
        {start + 2 * DAY, start + 2 * DAY, 0},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(NightReport) report = cases[i].asked == LATEST_NIGHT
                                            ? night_report_read(store, NULL, 0, NULL)
                                            : night_report_since(store, NULL, cases[i].asked, NULL);
        g_assert_cmpint(report->since, ==, cases[i].since);
        g_assert_cmpint(report->coverage->counts.passed, ==, cases[i].passed);
    }
}

static void brief_reviews_end_by_doing_them_all(void)
{
    g_autoptr(Store) store = new_store();
    for (int i = 0; i < 160; i++) {
        g_autofree char *bug = g_strdup_printf("bug_%c%c", 'a' + i / 26, 'a' + i % 26);
        record_runs(store, (Batch){0, 3, 3, .bug = bug});
    }
    g_assert_cmpint(rates_review_briefly(store, NULL), >, 0);
    g_assert_cmpint(rates_review_briefly(store, NULL), ==, 0);
    g_assert_cmpint(run_sql(store, "SELECT count(*) FROM trends"), ==, 160);
}

static NightReport *report_of_day(Store *store, int day)
{
    g_autoptr(GError) error = NULL;
    NightReport *report = night_report_since(store, "vm", (FIRST_DAY + day) * DAY, &error);
    g_assert_no_error(error);
    return report;
}

static size_t count_failing(const NightReport *report, FailOn fail_on)
{
    g_autoptr(GHashTable) all = night_report_failing_clusters(report, fail_on);
    return g_hash_table_size(all);
}

static void only_what_the_branch_had_not_shown_is_new(void)
{
    g_autoptr(Store) store = new_store();
    record_runs(store, (Batch){0, 2, 1, .bug = "old"});
    record_runs(store, (Batch){0, 2, 1, .bug = "patched", .local = true});
    record_runs(store, (Batch){0, 2, 1, .bug = "glimpsed", .purpose = PURPOSE_BISECT});
    for (const char *const *bug = STRINGS("old", "glimpsed", "fresh"); *bug; bug++)
        record_runs(store, (Batch){1, 2, 1, .bug = *bug});
    record_runs(store, (Batch){1, 2, 1, .bug = "patched", .local = true});
    record_runs(store, (Batch){1, 2, 1, .bug = "excused", .test = "shaky"});
    run_sql(store, "UPDATE cells SET quarantined = test = 'shaky'");

    g_autoptr(NightReport) report = report_of_day(store, 1);
    g_assert_cmpstr(report->headline, ==, "4 new, 0 worse, 0 gone, 1 known, 0 culprits");
    g_assert_cmpuint(count_failing(report, FAIL_ON_NEW), ==, 3);
    g_assert_cmpuint(count_failing(report, FAIL_ON_ANY), ==, 4);
    g_assert_cmpuint(count_failing(report, FAIL_ON_NEVER), ==, 0);
}

static void quarantine_ends_on_evidence(void)
{
    g_autoptr(Store) store = new_store();
    const Batch days[] = {{0, 200, .failed = 10}, {1, .runs = 100}, {2, .runs = 300}};
    const char *const expected[] = {"not yet: it failed on the latest commit and day",
                                    "not yet: no failure in 100 runs where 5 were expected",
                                    "fit to return: no failure in 400 runs where 20 were expected"};
    for (size_t i = 0; i < G_N_ELEMENTS(days); i++) {
        record_runs(store, days[i]);
        run_sql(store, "UPDATE cells SET quarantined = 1");
        g_autoptr(NightReport) report = report_of_day(store, 0);
        g_assert_cmpuint(report->quarantine->len, ==, 1);
        const QuarantinedTest *test = report->quarantine->pdata[0];
        g_assert_cmpstr(test->text, ==, expected[i]);
    }
}

int main(int argc, char **argv)
{
    support_init(&argc, &argv);
    g_test_add_func("/rates/what-counts", only_search_runs_on_the_branch_count);
    g_test_add_func("/rates/filters", filters_choose_runs);
    g_test_add_func("/rates/factors", says_where_it_fails);
    g_test_add_func("/rates/scheduler-bias", uneven_scheduling_is_no_finding);
    g_test_add_func("/rates/changes", each_change_has_one_alert);
    g_test_add_func("/rates/reopening", a_fixed_cluster_that_comes_back_is_reopened);
    g_test_add_func("/rates/workers", a_bad_worker_is_left_out_while_it_is_bad);
    g_test_add_func("/rates/sums", sums_follow_every_change);
    g_test_add_func("/rates/short-lists", short_lists_have_the_worst_tests);
    g_test_add_func("/rates/brief-reviews", brief_reviews_end_by_doing_them_all);
    g_test_add_func("/rates/pages", pages_of_cells_make_up_the_whole_list);
    g_test_add_func("/report/folded", folded_passes_stay_in_reports);
    g_test_add_func("/report/new", only_what_the_branch_had_not_shown_is_new);
    g_test_add_func("/report/quarantine", quarantine_ends_on_evidence);
    return g_test_run();
}
