#include "tests/support/litmus.h"

#include <stdlib.h>

#include "base/files.h"
#include "base/units.h"
#include "tests/support/runner_fixture.h"
#include "workers/stalls/plan.h"

static uint32_t identity_of(const char *folder)
{
    g_autofree char *path = g_build_filename(folder, "harness", NULL);
    size_t size = 0;
    g_autofree char *program = files_read(path, 256 * MIB, &size, NULL);

    g_assert_cmpuint(size, >=, MODULE_HEAD);
    return module_identity((const uint8_t *)program, size);
}

/* Threads are held before every access, and go on in a random order. Some accesses are delayed. */
static GBytes *plan_for(const char *points, uint32_t module, Random *random, uint64_t flags)
{
    g_autoptr(StallPlan) plan = stall_plan_new();
    g_auto(GStrv) words = g_strsplit(points, " ", 0);

    plan->header = (PlanHeader){flags,
                                random_next(random),
                                ORDER_BY_VISIT,
                                .run_ahead = SECOND,
                                .budget = MINUTE,
                                .wall_limit = MINUTE};
    for (char **word = words; *word; word++) {
        PlanPoint point = {place_make(module, strtoul(*word + 1, NULL, 10)), ROLE_LEAD,
                           .count = UINT32_MAX};
        if (**word == 'd') {
            point.role = ROLE_FOLLOW;
            point.period = 2 + random_below(random, 2);
            point.reach = random_below(random, 3) ? REACH_FAR : 1 + random_below(random, 2);
        }
        stall_plan_add(plan, point);
    }
    return stall_plan_encode(plan);
}

void litmus_run(Arch arch, const char *folder, int runs, uint64_t flags)
{
    g_autofree char *points_path = g_build_filename(folder, "points", NULL);
    g_autofree char *outcomes_path = g_build_filename(folder, "outcomes", NULL);
    g_autofree char *points = files_read(points_path, 64 * MIB, NULL, NULL);
    g_auto(GStrv) tests = g_strsplit(points, "\n", 0);
    g_autoptr(GString) outcomes = g_string_new(NULL);
    g_autoptr(Runner) runner = fixture_runner();
    g_autoptr(Job) job = fixture_job(arch, "./harness {seed}");
    uint32_t module = identity_of(folder);
    Random random = {1};

    g_free(job->folder);
    job->folder = g_strdup(folder);
    job_add_mount(job, folder);
    job_seal(job);
    for (guint test = 0; tests[test + 1]; test++) {
        for (int run = 0; run < runs; run++) {
            g_autoptr(RunSpec) spec = run_spec_new(job, PURPOSE_SEARCH, test, HOUR);
            spec->stalls = plan_for(tests[test], module, &random, flags);
            spec->may_warm = true;
            g_autoptr(RunReport) report = runner_run(runner, spec, NULL);
            g_autofree char *log = fixture_artifact(report, ARTIFACT_LOG);
            if (report->result.outcome != OUTCOME_WRONG_EXIT)
                g_printerr("in the test of line %u of %s:\n", test + 1, points_path);
            fixture_assert(report, OUTCOME_WRONG_EXIT, "3");
            g_string_append(outcomes, log);
        }
        g_string_append(outcomes, "end\n");
    }
    g_assert_true(files_write(outcomes_path, outcomes->str, outcomes->len, NULL));
}
