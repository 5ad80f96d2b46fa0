/* Records a month of runs on 1,000 cells, one in 200 failing with a log and a core, and cleans up
 * after each day as `farm run` would. Only the counts should grow after the first week. */
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include "base/files.h"
#include "base/random.h"
#include "base/units.h"
#include "controller/maintenance/gc.h"
#include "controller/store/names.h"
#include "controller/store/runs.h"
#include "tests/support/support.h"

enum {
    DAYS = 30,
    CELLS = 1000,
    RUNS_A_DAY = 40000,
    BUGS = 3,
};

static void add_random_artifact(RunReport *report, ArtifactKind kind, size_t words, Random *random)
{
    int fd = memfd_create("noise", MFD_CLOEXEC);
    g_autofree uint64_t *noise = g_new(uint64_t, words);
    for (size_t i = 0; i < words; i++)
        noise[i] = random_next(random);
    g_assert_true(files_write_all(fd, noise, words * sizeof *noise));
    run_report_add_artifact(report, kind, "noise", fd);
}

static void record_run(Store *store, CommitId commit, Micros time, Random *random)
{
    g_autoptr(RunSpec) spec = run_spec_new(NULL, PURPOSE_SEARCH, 1, SECOND);
    g_autoptr(RunReport) report = run_report_new();

    report->result.wall = SECOND;
    if (random_below(random, 200) == 0) {
        Evidence *evidence = evidence_new();
        evidence->test = g_strdup_printf("bug %c", (char)('a' + random_below(random, BUGS)));
        evidence->reason = g_strdup("exit status 3");
        report->result.outcome = OUTCOME_WRONG_EXIT;
        run_report_add_failure(report, NULL, evidence);
        add_random_artifact(report, ARTIFACT_LOG, 500, random);
        add_random_artifact(report, ARTIFACT_CORE, 20000, random);
    }
    RunRecord record = {.cell = 1 + (CellId)random_below(random, CELLS),
                        .commit = commit,
                        .worker = WORKER_LOCAL,
                        .finished = time,
                        .spec = spec,
                        .report = report};
    g_assert_true(store_record(store, &record, NULL, NULL, NULL));
}

static void record_day(Store *store, Micros start, Random *random)
{
    g_autofree char *sha = g_strdup_printf("%040" G_GINT64_FORMAT, start);
    CommitId commit = store_commit(store, &(Commit){.sha = sha, .time = start}, false, NULL);
    for (int i = 0; i < RUNS_A_DAY; i++) {
        record_run(store, commit, start + i * (DAY / RUNS_A_DAY), random);
        if (i % 1000 == 999)
            g_assert_true(store_flush(store, NULL));
    }
}

static UnitText size_of(const char *state, const char *name)
{
    g_autofree char *path = g_build_filename(state, name, NULL);
    return units_size(files_disk_use(path));
}

int main(int argc, char **argv)
{
    support_init(&argc, &argv);
    g_autofree char *state = support_folder();
    g_autoptr(Store) store = store_open(state, STORE_CREATE, NULL);
    Random random = {1};

    for (int i = 0; i < CELLS; i++)
        store_cell(store, units_count(i).text, ARCH_ARM32, "normal", "default", NULL);
    printf("%4s %10s %10s %10s %10s\n", "day", "database", "its log", "blobs", "peak RSS");
    for (int day = 1; day <= DAYS; day++) {
        GcResult result;
        struct rusage usage;
        record_day(store, clock_wall() - (DAYS - day + 1) * DAY, &random);
        g_assert_true(gc_run(state, &(StorageSettings){.keep_passes = (DAYS - day + 7) * DAY},
                             false, &result, NULL, NULL));
        getrusage(RUSAGE_SELF, &usage);
        if (day % 5 == 0)
            printf("%4d %10s %10s %10s %10s\n", day, size_of(state, "farm.db").text,
                   size_of(state, "farm.db-wal").text, size_of(state, "blobs").text,
                   units_size(usage.ru_maxrss * KIB).text);
    }
    return 0;
}
