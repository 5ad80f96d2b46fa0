/* Repeats one steered run of any command, and prints each run's hash and cost beside a plain run's.
 *   replay ARCH PACKAGES RUNS COMMAND...
 * PACKAGES are the image's, with commas between, or "", or / for the host's own files. The command
 * runs in the current folder. The first steered run is cold, and the later ones warm. Fails if
 * their hashes differ. SEED=1  START=0  the run's seed, and the instruction at which its plan takes
 * effect PASS_ENV=        the names of variables for the command, with spaces between COLD=0 LOGS=0
 * 1 to start every run cold, or to print the output of each that fails */
#include <stdio.h>
#include <stdlib.h>

#include "base/files.h"
#include "base/list.h"
#include "images/image.h"
#include "workers/runner.h"
#include "workers/stalls/plan.h"
#include "workers/stalls/trace.h"

static uint64_t setting(const char *name, uint64_t usual)
{
    return getenv(name) ? g_ascii_strtoull(getenv(name), NULL, 10) : usual;
}

static Job *make_job(const char *arch, const char *packages, char **command)
{
    g_autoptr(GError) error = NULL;
    g_auto(GStrv) names = g_strsplit(packages, ",", 0);
    ImageSpec spec = {.packages = names};
    Job *job = job_new();

    if (g_str_equal(packages, "/"))
        spec = (ImageSpec){IMAGE_FOLDER, .path = (char *)packages};
    while (job->arch + 1 < ARCH_COUNT && !g_str_equal(arch_name(job->arch), arch))
        job->arch++;
    g_autoptr(Image) image = image_get(&spec, job->arch, NULL, &error);
    g_assert_no_error(error);
    job->image.host = g_strdup(image->root);
    job->image.hash = image->hash;
    job->folder = g_get_current_dir();
    job_add_mount(job, job->folder);
    job->command = g_strdupv(command);
    job->env = g_environ_setenv(job->env, "PATH", "/usr/bin:/bin", TRUE);
    g_strfreev(job->pass_env);
    job->pass_env = g_strsplit(getenv("PASS_ENV") ?: "", " ", 0);
    job_seal(job);
    return job;
}

static void print_log(const RunReport *report)
{
    each_in (const Artifact, artifact, report->artifacts) {
        g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", artifact->fd);
        g_autofree char *log =
            artifact->kind == ARTIFACT_LOG ? files_read(path, 1 << 26, NULL, NULL) : NULL;
        printf("%s", log ?: "");
    }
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
        print_log(report);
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
    g_autoptr(Job) job = make_job(argv[1], argv[2], argv + 4);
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
