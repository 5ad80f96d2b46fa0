/* Plays the part of the slots, against a real loop and store. */
#include <fcntl.h>
#include <sys/file.h>

#include "base/files.h"
#include "controller/run/trials.h"
#include "controller/store/names.h"
#include "tests/support/support.h"

enum {
    CLUSTER = 7
};

typedef struct {
    Farm farm;
    Target target;
    TrialSpec spec;
    Tally tally;
    GThread *thread;
} Fixture;

static void *run_trials(void *data)
{
    Fixture *fixture = data;
    g_assert_true(trials_run(&fixture->farm, &fixture->spec, &fixture->tally, NULL, NULL));
    return NULL;
}

static void start(Fixture *fixture, TrialSpec spec)
{
    Farm *farm = &fixture->farm;
    farm->state = support_folder();
    farm->store = store_open(farm->state, STORE_CREATE, NULL);
    farm->loop = loop_new(farm->store);
    fixture->target =
        (Target){.cell = store_cell(farm->store, "test", ARCH_ARM32, "normal", "default", NULL),
                 .commit = COMMIT_NONE,
                 .job = job_new(),
                 .farm = farm};
    fixture->spec = spec;
    fixture->spec.target = &fixture->target;
    fixture->spec.cluster = CLUSTER;
    fixture->thread = g_thread_new("trials", run_trials, fixture);
}

static void end(Fixture *fixture)
{
    g_thread_join(fixture->thread);
    job_unref(fixture->target.job);
    loop_free(fixture->farm.loop);
    store_close(fixture->farm.store);
    g_free(fixture->farm.state);
}

static Assignment *take(Fixture *fixture, Micros timeout)
{
    SlotRequest slot = {.worker = WORKER_LOCAL};
    memset(slot.archs, 0xff, sizeof slot.archs);
    return loop_take(fixture->farm.loop, &slot, timeout);
}

static void finish(Fixture *fixture, Assignment *assignment, Outcome outcome)
{
    g_autoptr(RunReport) report = run_report_new();
    g_autoptr(GArray) clusters = g_array_new(FALSE, FALSE, sizeof(ClusterId));

    g_assert_nonnull(assignment);
    report->result.outcome = outcome;
    if (outcome_is_failure(outcome))
        g_array_append_val(clusters, (ClusterId){CLUSTER});
    loop_finish(fixture->farm.loop, assignment, &(RunCompletion){report, clusters});
}

static void test_no_more_runs_start_than_were_asked_for(void)
{
    Fixture fixture = {0};
    start(&fixture, (TrialSpec){.runs = 2});

    Assignment *first = take(&fixture, MINUTE);
    Assignment *second = take(&fixture, MINUTE);
    g_assert_null(take(&fixture, 0));
    finish(&fixture, first, OUTCOME_CRASH);
    g_assert_null(take(&fixture, 0));
    finish(&fixture, second, OUTCOME_PASS);
    end(&fixture);
    g_assert_cmpint(fixture.tally.hits, ==, 1);
    g_assert_cmpint(fixture.tally.misses, ==, 1);
}

static void test_untested_runs_are_no_misses(void)
{
    Fixture fixture = {0};
    start(&fixture, (TrialSpec){.runs = 6});
    for (int i = 0; i < 6; i++)
        finish(&fixture, take(&fixture, MINUTE), OUTCOME_INFRA);
    g_assert_null(take(&fixture, 0));
    end(&fixture);
    g_assert_cmpint(fixture.tally.misses, ==, 0);
    g_assert_cmpint(fixture.tally.others, ==, 6);
}

/* Records a pass with 1,000 results: the run itself, and 999 cases. */
static void record_large_pass(Fixture *fixture, Assignment *assignment)
{
    static CaseResult passed = {.outcome = OUTCOME_PASS};
    g_autoptr(RunReport) report = run_report_new();
    g_autoptr(GArray) clusters = g_array_new(FALSE, FALSE, sizeof(ClusterId));

    g_assert_nonnull(assignment);
    report->result.outcome = OUTCOME_PASS;
    report->result.cases = g_ptr_array_new();
    while (report->result.cases->len < 999)
        g_ptr_array_add(report->result.cases, &passed);
    RunRecord record = assignment_record(assignment, report);
    g_assert_true(store_record(fixture->farm.store, &record, clusters, NULL, NULL));
    loop_finish(fixture->farm.loop, assignment, &(RunCompletion){report, clusters});
}

static void test_unstored_results_are_bounded(void)
{
    Fixture fixture = {0};
    start(&fixture, (TrialSpec){.purpose = PURPOSE_VERIFY, .runs = 251});
    g_autofree char *path = g_build_filename(fixture.farm.state, "farm.db.lock", NULL);
    g_auto(Fd) lock = open(path, O_RDONLY | O_CLOEXEC);
    g_assert_cmpint(flock(lock, LOCK_EX), ==, 0);

    for (int i = 0; i < 250; i++)
        record_large_pass(&fixture, take(&fixture, MINUTE));
    g_assert_null(take(&fixture, SECOND));

    files_close(&lock);
    record_large_pass(&fixture, take(&fixture, MINUTE));
    end(&fixture);
    g_assert_cmpint(fixture.tally.passes, ==, 251);
}

int main(int argc, char **argv)
{
    support_init(&argc, &argv);
    g_test_add_func("/loop/only-needed-runs", test_no_more_runs_start_than_were_asked_for);
    g_test_add_func("/loop/untested", test_untested_runs_are_no_misses);
    g_test_add_func("/loop/unstored-results", test_unstored_results_are_bounded);
    return g_test_run();
}
