/* Repeats one steered run of any command, and prints each run's hash and cost beside a plain run's.
 *   replay ARCH PACKAGES RUNS COMMAND...
 * PACKAGES are the image's, with commas between, or "", or / for the host's own files. The command
 * runs in the current folder. The first steered runs are cold, and the later ones warm. Fails if
 * their hashes differ. These variables change what it does:
 *
 * - SEED: the run's seed.
 * - SNAPSHOTS: at so many more places, it makes a snapshot and then TRIES runs from that.
 * - PASS_ENV: the names of variables for the command, with spaces between.
 * - COLD=1 starts every run cold.
 * - LOGS=1 prints the output of each run that fails.
 */
#include <stdio.h>
#include <stdlib.h>

#include "bench/command_job.h"
#include "workers/runner.h"
#include "workers/stalls/plan.h"
#include "workers/stalls/trace.h"

static uint64_t setting(const char *name, uint64_t usual)
{
    return getenv(name) ? g_ascii_strtoull(getenv(name), NULL, 10) : usual;
}

/* START is the instruction at which the plan takes effect. */
static TraceSummary run_once(Runner *runner, Job *job, bool steered, bool warm, uint64_t start)
{
    g_autoptr(RunSpec) spec = run_spec_new(job, PURPOSE_SEARCH, setting("SEED", 1), MINUTE);
    g_autoptr(StallPlan) plan = stall_plan_new();

    plan->header.start = start;
    spec->stalls = steered ? stall_plan_encode(plan) : NULL;
    spec->may_warm = warm;
    g_autoptr(RunReport) report = runner_run(runner, spec, NULL);
    const RunResult *result = &report->result;
    g_autoptr(StallTrace) trace = stall_trace_decode(result->trace, 0);
    TraceSummary summary = trace ? trace->summary : (TraceSummary){0};

    if (setting("LOGS", 0))
        command_job_print_log(report);
    printf("%-7s %-4s %7.1f ms CPU  %s %s", steered ? "steered" : "plain",
           result->warm ? "warm" : "cold", (double)result->cpu / MILLISECOND,
           outcome_name(result->outcome), result->reason ?: "");
    if (trace)
        printf("  %016lx  %lu instructions, concurrent at %lu  %s", summary.hash,
               summary.instructions, summary.concurrent_at, summary.inexact);
    if (summary.resumed_at)
        printf("(from a snapshot)");
    printf("\n");
    return summary;
}

int main(int argc, char **argv)
{
    if (argc < 5) {
        fprintf(stderr, "usage: replay ARCH PACKAGES RUNS COMMAND...\n");
        return 2;
    }
    g_autoptr(Job) job = command_job_new(argv[1], argv[2], argv + 4);
    g_autofree char *scratch = g_dir_make_tmp("farm-replay-XXXXXX", NULL);
    Runner *runner = runner_new(scratch);
    bool same = true;

    run_once(runner, job, false, false, 0);
    TraceSummary first = run_once(runner, job, true, false, 0);
    for (uint64_t run = 1; run < g_ascii_strtoull(argv[3], NULL, 10); run++)
        same &= run_once(runner, job, true, !setting("COLD", 0), 0).hash == first.hash;
    for (uint64_t place = 1, places = setting("SNAPSHOTS", 0); place <= places; place++)
        for (uint64_t run = 0; run <= setting("TRIES", 1); run++)
            same &=
                run_once(runner, job, true, true, first.instructions * place / (places + 1)).hash ==
                first.hash;
    runner_free(runner);
    rmdir(scratch);
    return !same;
}
