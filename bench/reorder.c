/* Loops a command that should never fail, with four runs in five reordering its accesses. A hunt
 * would spend most of its time on other searches. reorder ARCH PACKAGES RUNS COMMAND... PACKAGES
 * are the image's, with commas between, or "". Prints each failure's log, and fails if any. */
#include <stdio.h>
#include <stdlib.h>

#include "bench/command_job.h"
#include "controller/stalls/explorer.h"
#include "workers/runner.h"

typedef struct {
    int64_t failures;
    int64_t reordered; /* Runs. */
    int64_t stores;    /* These two were overtaken. */
    int64_t loads;
    Micros cpu;
} Totals;

static void count(Totals *totals, const RunSpec *spec, const RunReport *report)
{
    g_autoptr(SteeredRun) run = steered_run_new(spec, report->result.trace);
    int64_t before = totals->stores + totals->loads;

    totals->cpu += report->result.cpu;
    if (report->result.outcome != OUTCOME_PASS) {
        totals->failures++;
        printf("%s: %s\n", outcome_name(report->result.outcome), report->result.reason ?: "");
        command_job_print_log(report);
    }
    if (!run)
        return;
    each_record (const StallEvent, event, run->trace->events)
        if (event->reordering.overtakers)
            ++*(event->reordering.kind == DELAY_STORE ? &totals->stores : &totals->loads);
    totals->reordered += totals->stores + totals->loads > before;
}

int main(int argc, char **argv)
{
    if (argc < 5) {
        fprintf(stderr, "usage: reorder ARCH PACKAGES RUNS COMMAND...\n");
        return 2;
    }
    g_autoptr(Job) job = command_job_new(argv[1], argv[2], argv + 4);
    g_autofree char *scratch = g_dir_make_tmp("farm-reorder-XXXXXX", NULL);
    g_autoptr(Explorer) explorer = explorer_new(profile_load(NULL), job);
    Runner *runner = runner_new(scratch);
    int64_t runs = g_ascii_strtoll(argv[3], NULL, 10);
    Totals totals = {0};

    explorer_share_with_scouts(explorer, 0);
    explorer_set_reordering(explorer, true);
    for (int64_t i = 0; i < runs; i++) {
        g_autoptr(RunSpec) spec = run_spec_new(job, PURPOSE_SEARCH, g_random_int(), 10 * MINUTE);
        spec->may_warm = true;
        explorer_next(explorer, spec);
        g_autoptr(RunReport) report = runner_run(runner, spec, NULL);
        explorer_observe(explorer, spec, &report->result, false);
        count(&totals, spec, report);
    }
    printf("%s %s: %ld failures in %ld runs; %ld of them had %ld stores and %ld loads overtaken; "
           "%.0f s of CPU\n",
           argv[1], argv[argc - 1], totals.failures, runs, totals.reordered, totals.stores,
           totals.loads, (double)totals.cpu / SECOND);
    runner_free(runner);
    rmdir(scratch);
    return totals.failures > 0;
}
