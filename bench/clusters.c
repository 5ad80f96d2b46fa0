/* Processor time to cluster many failures, in memory and through the store, and then to list and
 * show the clusters. Arguments: the number of failures, and of bugs. */
#include <stdio.h>
#include <time.h>

#include "base/files.h"
#include "base/list.h"
#include "base/random.h"
#include "controller/report/cluster_report.h"
#include "controller/store/clusters.h"
#include "controller/store/names.h"
#include "triage/log/scan.h"
#include "triage/signature/from_evidence.h"

static void lap(const char *what)
{
    static clock_t last;
    printf("%-44s %8.3f s\n", what, (double)(clock() - last) / CLOCKS_PER_SEC);
    last = clock();
}

/* A third are asserts, a third crashes in one shared helper, and a third differ only by stack. */
static Evidence *make_failure(const LogFormats *formats, int bug, Random *random)
{
    int line = (int)random_below(random, 900), test = (int)random_below(random, 50);
    g_autoptr(GString) log = g_string_new(NULL);
    if (bug % 3 == 0)
        g_string_printf(log, "vm: gc.c:%d: step%d: Assertion `n > 0' failed.\n", line, bug);
    g_string_append_printf(log, "Program received signal %s, x.\n",
                           bug % 3 ? "SIGSEGV" : "SIGABRT");
    g_string_append_printf(log, "#0  %s () at gc.c:%d\n", bug % 3 == 1 ? "list_get" : "memcpy",
                           line);
    g_string_append_printf(log, "#1  step%d () at gc.c:%d\n#2  interpret () at vm.c:9\n", bug,
                           line);
    g_string_append_printf(log, "#3  test_%d () at t.c:1\n#4  main () at t.c:2\n", test);
    Evidence *evidence = evidence_new();
    log_scan_bytes(formats, log->str, log->len, evidence);
    return evidence;
}

static void in_memory(const LogFormats *formats, int failures, int bugs)
{
    Random random = {1};
    g_autoptr(GPtrArray) signatures = list_new(signature_free);
    for (int i = 0; i < failures; i++) {
        g_autoptr(Evidence) evidence = make_failure(formats, i % bugs, &random);
        g_ptr_array_add(signatures, signature_new(evidence));
    }
    g_autofree ClusterId *clusters = clusterer_group(signatures);
    g_assert_cmpint(clusters[bugs - 1], ==, bugs);
    lap("scan, sign and cluster in memory");
}

static void through_store(Store *store, const LogFormats *formats, int failures, int bugs)
{
    Random random = {1};
    g_autoptr(RunSpec) spec = run_spec_new(NULL, PURPOSE_SEARCH, 0, 0);
    RunRecord record = {.cell = store_cell(store, "t", ARCH_ARM32, "normal", "default", NULL),
                        .commit = COMMIT_NONE,
                        .worker = WORKER_LOCAL,
                        .finished = clock_wall(),
                        .spec = spec};
    for (int i = 0; i < failures; i++) {
        g_autoptr(RunReport) report = run_report_new();
        report->result.outcome = OUTCOME_CRASH;
        run_report_add_failure(report, NULL,
                               make_failure(formats, i % 2 ? 0 : i / 2 % bugs, &random));
        record.report = report;
        g_assert_true(store_record(store, &record, NULL, NULL, NULL));
    }
    lap("scan, sign, cluster and store");
    g_autoptr(GPtrArray) list = store_clusters(store, NULL);
    lap("list the clusters");
    g_autoptr(ClusterReport) report = cluster_report_new(store, 1, 0, NULL);
    g_assert_cmpint(report->summary.count, >=, failures / 2);
    lap("show the one that has half of the failures");
}

int main(int argc, char **argv)
{
    int failures = argc > 1 ? (int)g_ascii_strtoll(argv[1], NULL, 10) : 100000;
    int bugs = argc > 2 ? (int)g_ascii_strtoll(argv[2], NULL, 10) : 5000;
    printf("%d failures of %d bugs\n", failures, bugs);
    g_autoptr(LogFormats) formats = log_formats_new(NULL, NULL);
    in_memory(formats, failures, bugs);

    g_autofree char *state = g_dir_make_tmp("farm-bench-XXXXXX", NULL);
    Store *store = store_open(state, STORE_CREATE, NULL);
    through_store(store, formats, failures, bugs);
    store_close(store);
    return !files_remove(state, NULL);
}
