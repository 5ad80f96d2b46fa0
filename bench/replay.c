/* Repeats one steered run of any command, and prints each run's hash and cost beside a plain run's.
 *   replay ARCH PACKAGES RUNS COMMAND...
 * PACKAGES are the image's, with commas between, or "", or / for the host's own files. The command
 * runs in the current folder. The first steered run is cold, and the later ones warm. Fails if
 * their hashes differ. SEED=1  START=0  the run's seed, and the instruction at which its plan takes
 * effect PASS_ENV=        the names of variables for the command, with spaces between COLD=0 LOGS=0
 * 1 to start every run cold, or to print the output of each that fails */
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

/* Gives the run's hash. */
static uint64_t run_once(Runner *runner, Job *job, bool steered, bool warm, bool with_log)
{
    g_autoptr(RunSpec) spec = run_spec_new(job, PURPOSE_SEARCH, setting("SEED", 1), MINUTE);
    g_autoptr(StallPlan) plan = stall_plan_new();

    plan->header.start = setting("START", 0);
    spec->stalls = steered ? stall_plan_encode(plan) : NULL;
    spec->may_warm = warm;
    g_autoptr(RunReport) report = runner_run(runner, spec, NULL);
    const RunResult *result = &report->result;
    g_autoptr(StallTrace) trace = stall_trace_decode(result->trace, 0);
    TraceSummary summary = trace ? trace->summary : (TraceSummary){0};

    if (with_log)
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
    return summary.hash;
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

    run_once(runner, job, false, false, false);
    uint64_t hash = run_once(runner, job, true, false, true);
    for (uint64_t run = 1; run < g_ascii_strtoull(argv[3], NULL, 10); run++)
        same &= run_once(runner, job, true, !setting("COLD", 0), setting("LOGS", 0)) == hash;
    runner_free(runner);
    rmdir(scratch);
    return !same;
}
