#include <sys/mman.h>

#include "base/blobs.h"
#include "base/files.h"
#include "base/random.h"
#include "controller/store/names.h"
#include "controller/store/recipes.h"
#include "controller/store/runs.h"
#include "controller/store/sql_enums.h"
#include "controller/store/txn.h"
#include "tests/support/support.h"

enum {
    OTHER_BUG = 1000 /* The first seed that fails in another way. */
};

static Store *open_in(const char *folder)
{
    g_autoptr(GError) error = NULL;
    Store *store = store_open(folder, STORE_CREATE, &error);
    g_assert_no_error(error);
    return store;
}

static int64_t ask(Store *store, const char *sql)
{
    Txn *txn = txn_read(store);
    int64_t answer = txn_int(txn, sql);
    g_assert_true(txn_end(txn, NULL));
    return answer;
}

static void add_file(RunReport *report, ArtifactKind kind, const char *name, const char *text)
{
    int fd = memfd_create(name, MFD_CLOEXEC);
    g_assert_true(files_write_all(fd, text, strlen(text)));
    run_report_add_artifact(report, kind, name, fd);
}

static void record(Store *store, CellId cell, Outcome outcome, uint64_t seed)
{
    g_autoptr(RunSpec) spec = run_spec_new(NULL, PURPOSE_SEARCH, seed, SECOND);
    g_autoptr(RunReport) report = run_report_new();
    g_autoptr(GError) error = NULL;

    report->result.outcome = outcome;
    report->result.wall = MILLISECOND;
    if (outcome_is_failure(outcome)) {
        Evidence *evidence = evidence_new();
        evidence->reason = g_strdup(seed < OTHER_BUG ? "exit status 3" : "exit status 4");
        run_report_add_failure(report, NULL, evidence);
        add_file(report, ARTIFACT_LOG, "log", "the log");
        add_file(report, ARTIFACT_CORE, "core", "the core");
    }
    RunRecord run = {.cell = cell,
                     .arch = ARCH_ARM32,
                     .commit = COMMIT_NONE,
                     .worker = WORKER_LOCAL,
                     .finished = DAY,
                     .test = "t",
                     .spec = spec,
                     .report = report};
    store_record(store, &run, NULL, NULL, &error);
    g_assert_no_error(error);
}

static void *record_many(void *folder)
{
    g_autoptr(Store) store = open_in(folder);
    Random random = {7};
    for (int i = 0; i < 300; i++) {
        g_autofree char *test = g_strdup_printf("t%d", (int)random_below(&random, 5));
        CellId cell = store_cell(store, test, ARCH_ARM32, "normal", "default", NULL);
        record(store, cell, i % 3 ? OUTCOME_PASS : random_below(&random, OUTCOME_SCOUTED), 0);
        if (random_below(&random, 20) == 0)
            g_assert_true(store_flush(store, NULL));
    }
    return NULL;
}

static void test_counts_match_runs_with_many_writers(void)
{
    g_autofree char *folder = support_folder();
    GThread *writers[3];
    for (int i = 0; i < 3; i++)
        writers[i] = g_thread_new("writer", record_many, folder);
    for (int i = 0; i < 3; i++)
        g_thread_join(writers[i]);

    g_autoptr(Store) store = open_in(folder);
    g_assert_cmpint(ask(store, "SELECT count(*) FROM runs"), ==, 900);
    g_assert_cmpint(ask(store, "SELECT sum(passed + failed + skipped + infra) FROM counts"), ==,
                    900);
    g_assert_cmpint(ask(store, "SELECT sum(runs) FROM cell_history"), ==, 900);
    g_assert_cmpint(ask(store, "SELECT failed FROM totals"), ==,
                    ask(store, "SELECT count(*) FROM failures"));
    g_assert_cmpint(ask(store, "SELECT count(*) FROM cells"), ==, 5);
}

static void test_failure_comes_back_and_first_cores_are_kept(void)
{
    g_autofree char *folder = support_folder();
    g_autoptr(Store) store = open_in(folder);
    CellId cell = store_cell(store, "t", ARCH_ARM32, "normal", "default", NULL);
    for (int seed = 1; seed <= 5; seed++)
        record(store, cell, OUTCOME_WRONG_EXIT, seed);

    g_autoptr(StoredFailure) failure = store_pick_failure(store, 1, PICK_TO_SHOW, NULL);
    g_assert_cmpuint(failure->spec->seed, ==, 2);
    g_assert_cmpstr(failure->evidence->test, ==, "t");
    g_assert_cmpint(ask(store, "SELECT count(*) FROM artifacts WHERE kind = " SQL_ARTIFACT_LOG), ==,
                    5);
    g_assert_cmpint(ask(store, "SELECT count(*) FROM artifacts WHERE kind = " SQL_ARTIFACT_CORE),
                    ==, 2);

    g_autoptr(GPtrArray) files = store_artifacts(store, failure->run, NULL);
    const StoredArtifact *core = files->pdata[1];
    g_assert_cmpstr(core->hash.hex, ==, hash_bytes("the core", 8).hex);
    g_assert_cmpint(blobs_measure(store_blobs(store), &core->hash, NULL), ==, 8);
}

static void test_upgrade_is_whole_or_nothing_and_one_way(void)
{
    g_autofree char *folder = support_folder();
    g_autoptr(Store) store = open_in(folder);
    g_autoptr(GError) error = NULL;
    g_autoptr(Store) older = open_in(folder);
    int64_t ours = ask(store, "PRAGMA user_version");
    g_autofree const char **steps = g_new0(const char *, ours + 2);
    for (int i = 0; i < ours; i++)
        steps[i] = "ALTER TABLE cells ADD COLUMN colour DEFAULT 7";
    store_cell(store, "t", ARCH_ARM32, "normal", "default", NULL);

    steps[ours] = "not SQL";
    g_assert_false(store_upgrade(store, steps, NULL));
    g_assert_cmpint(ask(store, "PRAGMA user_version"), ==, ours);

    steps[ours] = NULL;
    g_assert_true(store_upgrade(store, steps, NULL));
    g_assert_cmpint(ask(store, "SELECT colour FROM cells"), ==, 7);

    g_assert_null(store_open(folder, STORE_READ, &error));
    g_assert_nonnull(strstr(error->message, "from a newer farm"));
    g_assert_cmpint(store_cell(older, "u", ARCH_ARM32, "normal", "default", NULL), ==, 0);
}

static void test_a_steered_failure_is_shrunk_before_a_rarer_plain_one(void)
{
    g_autofree char *folder = support_folder();
    g_autoptr(Store) store = open_in(folder);
    CellId cell = store_cell(store, "t", ARCH_ARM32, "normal", "default", NULL);
    record(store, cell, OUTCOME_WRONG_EXIT, 1);
    record(store, cell, OUTCOME_WRONG_EXIT, OTHER_BUG);
    record(store, cell, OUTCOME_WRONG_EXIT, OTHER_BUG + 1);
    Txn *txn = txn_write(store);
    txn_run(txn, "INSERT INTO jobs (id, key, json) VALUES (1, '', '{}')");
    txn_run(txn, "UPDATE runs SET job_id = 1, engine = ?, stalls = seed > ?", ENGINE_QEMU_USER,
            OTHER_BUG);
    g_assert_true(txn_end(txn, NULL));

    ClusterId cluster = 0;
    g_assert_true(store_recipe_wanted(store, &cluster, NULL));
    g_assert_cmpint(cluster, ==, 2);
}

static void test_damage_is_named(void)
{
    g_autofree char *folder = support_folder();
    g_autofree char *path =
        support_write(folder, "farm.db", "This is no database, but it is long enough.");
    g_autoptr(GError) error = NULL;
    g_assert_null(store_open(folder, STORE_READ, &error));
    g_assert_nonnull(strstr(error->message, path));
    g_assert_nonnull(strstr(error->message, "damaged"));
}

int main(int argc, char **argv)
{
    support_init(&argc, &argv);
    g_test_add_func("/store/counts", test_counts_match_runs_with_many_writers);
    g_test_add_func("/store/failure", test_failure_comes_back_and_first_cores_are_kept);
    g_test_add_func("/store/upgrade", test_upgrade_is_whole_or_nothing_and_one_way);
    g_test_add_func("/store/damage", test_damage_is_named);
    g_test_add_func("/store/shrinking", test_a_steered_failure_is_shrunk_before_a_rarer_plain_one);
    return g_test_run();
}
