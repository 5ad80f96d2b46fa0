/* Exact runs: a steered run is a function of its job, seed and plan. */
#include <sched.h>
#include <string.h>
#include <sys/resource.h>

#include "base/list.h"
#include "tests/support/steered_runs.h"
#include "tests/support/support.h"
#include "workers/stalls/records.h"

static Job *exact_job(Arch arch, const char *command)
{
    return steered_job(arch, "tests/programs/exact.c", command);
}

static Observed observe_once(Job *job, StallPlan *plan)
{
    g_autoptr(Runner) runner = fixture_runner();
    return steered_observe(runner, job, 1, plan);
}

static void assert_same(const Observed *first, const Observed *second)
{
    uint64_t after = 0;
    g_assert_cmpstr(first->log, ==, second->log);
    g_assert_false(stall_trace_divergence(first->trace, second->trace, &after));
    g_assert_cmpuint(first->trace->summary.instructions, ==, second->trace->summary.instructions);
    g_assert_cmpstr(second->trace->summary.inexact, ==, "");
}

static void assert_line_differs(const Observed *first, const Observed *second, const char *start)
{
    const char *line = strstr(first->log, start);
    g_assert_nonnull(line);
    g_autofree char *whole = g_strndup(line, strcspn(line, "\n") + 1);
    g_assert_null(strstr(second->log, whole));
}

static void test_same_seed_same_run(const void *data)
{
    g_autoptr(Job) job = exact_job((Arch)GPOINTER_TO_INT(data), "%s");
    g_autoptr(Runner) runner = fixture_runner();
    g_auto(Observed) cold = steered_observe(runner, job, 1, NULL);
    g_auto(Observed) other = steered_observe(runner, job, 2, NULL);
    g_auto(Observed) warm = steered_observe(runner, job, 1, NULL);
    uint64_t after = 0;

    fixture_assert(cold.report, OUTCOME_WRONG_EXIT, "3");
    g_assert_true(!cold.report->result.warm && warm.report->result.warm);
    assert_same(&cold, &warm);
    g_assert_true(stall_trace_divergence(cold.trace, other.trace, &after));
    const char *const varied[] = {
        "random=", "stack=", "heap=", "mapping=", "code=", "library=", "clocks=", "racy="};
    for (size_t i = 0; i < G_N_ELEMENTS(varied); i++)
        assert_line_differs(&cold, &other, varied[i]);
}

/* Each uses state that the host's kernel keeps, and that the run before has changed. */
static void test_kernel_state(const void *data)
{
    static const char *const commands[] = {"%s stream", "%s system_v", "%s list_processes"};
    g_autoptr(Runner) runner = fixture_runner();

    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
        g_autoptr(Job) job = exact_job((Arch)GPOINTER_TO_INT(data), commands[i]);
        g_auto(Observed) first = steered_observe(runner, job, 1, NULL);
        g_auto(Observed) second = steered_observe(runner, job, 1, NULL);
        g_assert_cmpstr(strstr(first.log, "done") ?: first.log, ==, "done\n");
        assert_same(&first, &second);
    }
}

static void test_other_output_is_a_divergence(void)
{
    g_autoptr(Job) job = fixture_job(ARCH_X86_64, "cat text");
    uint64_t after = 0;

    job_seal(job);
    g_free(support_shell(fixture_folder(), "echo one >text"));
    g_auto(Observed) first = observe_once(job, NULL);
    g_free(support_shell(fixture_folder(), "echo two >text"));
    g_auto(Observed) second = observe_once(job, NULL);
    g_assert_cmpuint(first.trace->summary.instructions, ==, second.trace->summary.instructions);
    g_assert_true(stall_trace_divergence(first.trace, second.trace, &after));
}

static void set_soft_limit(int resource, rlim_t value)
{
    struct rlimit limit;
    g_assert_cmpint(getrlimit(resource, &limit), ==, 0);
    limit.rlim_cur = MIN(value, limit.rlim_max);
    g_assert_cmpint(setrlimit(resource, &limit), ==, 0);
}

/* Another worker has other settings, and its copy of the program has another time. */
static void test_same_run_on_another_worker(void)
{
    if (!g_test_subprocess()) {
        g_test_trap_subprocess(NULL, 0, G_TEST_SUBPROCESS_INHERIT_STDERR);
        g_test_trap_assert_passed();
        return;
    }
    g_autoptr(Job) job = exact_job(ARCH_X86_64, "%s");
    g_auto(Observed) here = observe_once(job, NULL);

    set_soft_limit(RLIMIT_NOFILE, 900);
    set_soft_limit(RLIMIT_STACK, 20 << 20);
    g_assert_cmpint(sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){0}), ==, 0);
    g_free(support_shell(fixture_folder(), "touch -d 2001-02-03 %1$s && ln %1$s linked",
                         *job->command));
    g_auto(Observed) there = observe_once(job, NULL);
    assert_same(&here, &there);
    g_assert_nonnull(
        strstr(here.log, "user=65534,65534,65534,0\nhost=localhost,ef53\nprogram=65534,"));
}

static void test_wrapper_with_pipes(void)
{
    g_autoptr(Job) job = exact_job(
        ARCH_AARCH64, "sh -c '(sleep 5; date) & %s 2>&1 | tee log | cat; wait; ls -l log; exit 4'");
    g_auto(Observed) first = observe_once(job, NULL);
    g_auto(Observed) second = observe_once(job, NULL);

    fixture_assert(first.report, OUTCOME_WRONG_EXIT, "4");
    g_assert_nonnull(strstr(first.log, "done\n"));
    g_assert_null(strstr(first.log, "not implemented"));
    assert_same(&first, &second);
}

/* Holds change a run from where they are made, and learning does not change it at all. */
static void test_only_holds_change_a_run(void)
{
    g_autoptr(Job) job = exact_job(ARCH_X86_64, "%s");
    g_autoptr(Runner) runner = fixture_runner();
    g_autoptr(StallPlan) plan = steered_empty_plan();
    g_auto(Observed) bare = steered_observe(runner, job, 1, plan);
    uint64_t after = 0;

    plan->header.flags = PLAN_LEARN;
    plan->header.learn_limit = MINUTE;
    g_auto(Observed) learning = steered_observe(runner, job, 1, plan);
    g_assert_cmpuint(learning.trace->sites->len, >, 0);
    assert_same(&bare, &learning);

    plan->header.flags = 0;
    each_record (StallSite, site, learning.trace->sites)
        stall_plan_add(plan, (PlanPoint){site->place, .role = ROLE_WATCH});
    g_auto(Observed) watching = steered_observe(runner, job, 1, plan);
    g_assert_cmpuint(watching.trace->events->len, >, 0);
    assert_same(&bare, &watching);

    stall_plan_add(
        plan, (PlanPoint){place_make(MODULE_MOMENTS, MOMENT_THREAD_START), ROLE_LEAD, .count = 1});
    g_auto(Observed) held = steered_observe(runner, job, 1, plan);
    g_auto(Observed) again = steered_observe(runner, job, 1, plan);
    assert_same(&held, &again);
    g_assert_true(stall_trace_divergence(bare.trace, held.trace, &after));
    g_assert_cmpuint(after, >, bare.trace->summary.concurrent_at / 2);
}

static void test_timers_overtake_only_by_choice(void)
{
    g_autoptr(Job) job = steered_job(ARCH_ARM32, "tests/races/other/deadline.c", "%s");
    g_autoptr(StallPlan) plan = steered_empty_plan();

    stall_plan_add(
        plan, (PlanPoint){place_make(MODULE_MOMENTS, MOMENT_THREAD_START), ROLE_LEAD, .count = 1});
    g_auto(Observed) brief = observe_once(job, plan);
    fixture_assert(brief.report, OUTCOME_PASS, NULL);
    g_assert_false(records_at(brief.trace->events, StallEvent, 0)->overtaken);

    plan->header.linger = SECOND;
    g_auto(Observed) lingering = observe_once(job, plan);
    fixture_assert(lingering.report, OUTCOME_ASSERT, NULL);
    g_assert_true(records_at(lingering.trace->events, StallEvent, 0)->overtaken);
}

static void test_threads_do_not_stay_in_lock_step(void)
{
    g_autoptr(Job) job = steered_job(ARCH_AARCH64, "tests/programs/lock_step.c", "%s");
    g_autoptr(Runner) runner = fixture_runner();
    g_autoptr(StallPlan) plan = steered_empty_plan();
    g_autoptr(RunSpec) spec = run_spec_new(job, PURPOSE_SEARCH, 1, 10 * SECOND);

    spec->stalls = stall_plan_encode(plan);
    g_autoptr(RunReport) report = runner_run(runner, spec, NULL);
    fixture_assert(report, OUTCOME_PASS, NULL);
}

static void test_sleeps_are_free(void)
{
    g_autoptr(Job) job = exact_job(ARCH_X86_32, "%s long_sleep");
    g_auto(Observed) run = observe_once(job, NULL);
    g_assert_cmpstr(run.log, ==, "slept=2000\ndone\n");
}

static void test_hangs(void)
{
    static const struct {
        const char *command;
        const char *reason;
        const char *function;
    } cases[] = {
        {"%s poll", "timed out", "poll_for_ever"},
        {"@ deadlock deaf", "deadlock", "wait_here"},
        {"@ deadlock_with_watchdog", "deadlock", "wait_here"},
        {"sh -c '\"$CONDUCT\" deadlock | cat'", "deadlock", "wait_here"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
        g_autoptr(Job) job = exact_job(ARCH_AARCH64, cases[i].command);
        g_auto(Observed) run = observe_once(job, NULL);
        fixture_assert(run.report, OUTCOME_HANG, cases[i].reason);
        g_assert_nonnull(fixture_thread_in(run.report, cases[i].function));
    }
}

static void test_fork_with_threads(void)
{
    g_autoptr(Job) job = fixture_job(ARCH_X86_64, "@ fork_with_threads");
    job_seal(job);
    g_auto(Observed) observed = observe_once(job, NULL);
    fixture_assert(observed.report, OUTCOME_PASS, NULL);
}

static void test_thread_limit(void)
{
    g_autoptr(Job) job = fixture_job(ARCH_X86_64, "@ breed");
    job->limits.processes = 100;
    job_seal(job);
    g_auto(Observed) run = observe_once(job, NULL);
    g_assert_nonnull(strstr(run.report->result.reason, "more than its 100 processes"));
}

static void test_inexact_run_says_why(void)
{
    g_autoptr(Job) job = exact_job(ARCH_X86_64, "%s read_host");
    g_auto(Observed) run = observe_once(job, NULL);

    fixture_assert(run.report, OUTCOME_WRONG_EXIT, "3");
    g_assert_nonnull(strstr(run.trace->summary.inexact, "/proc/interrupts"));
}

/* Runs PLAN from the beginning, which leaves a snapshot if one can be made, and then twice more.
 * True if those were tries. */
static bool tries_match(Runner *runner, Job *job, StallPlan *plan)
{
    g_auto(Observed) whole = steered_observe(runner, job, 1, plan);
    bool resumed = true;

    g_assert_cmpuint(whole.trace->summary.resumed_at, ==, 0);
    for (int i = 0; i < 2; i++) {
        g_auto(Observed) try = steered_observe(runner, job, 1, plan);
        assert_same(&whole, &try);
        g_assert_cmpstr(try.report->result.reason, ==, whole.report->result.reason);
        g_assert_cmpuint(try.trace->events->len, ==, whole.trace->events->len);
        resumed &= try.trace->summary.resumed_at >= plan->header.start;
    }
    return resumed;
}

static void assert_tries_from_halfway(Job *job)
{
    g_autoptr(Runner) runner = fixture_runner();
    g_autoptr(StallPlan) plan = steered_empty_plan();
    g_auto(Observed) bare = steered_observe(runner, job, 1, plan);

    g_assert_true(g_str_has_suffix(bare.log, "done\n"));
    plan->header.start = bare.trace->summary.instructions / 2;
    g_assert_true(tries_match(runner, job, plan));
    g_auto(Observed) try = steered_observe(runner, job, 1, plan);
    assert_same(&bare, &try);
}

static void test_a_try_has_its_own_state(const void *data)
{
    g_autoptr(Job) job =
        exact_job((Arch)GPOINTER_TO_INT(data), "sh -c '%s keep_state | cat; exit 4'");
    assert_tries_from_halfway(job);
}

static void test_a_try_has_its_own_connections(const void *data)
{
    g_autoptr(Job) job = exact_job((Arch)GPOINTER_TO_INT(data), "%s keep_connections");
    assert_tries_from_halfway(job);
}

static void test_snapshots_anywhere(void)
{
    g_autoptr(Job) job = exact_job(ARCH_X86_64, "%s");
    g_autoptr(Runner) runner = fixture_runner();
    g_autoptr(StallPlan) plan = steered_empty_plan();
    g_auto(Observed) bare = steered_observe(runner, job, 1, plan);
    GArray *checkpoints = bare.trace->checkpoints;
    guint resumed = 0, made = 0;

    for (guint i = 0; i < checkpoints->len; i += i + 6 < checkpoints->len ? 8 : 1, made++) {
        plan->header.start = records_at(checkpoints, RunCheckpoint, i)->instructions;
        resumed += tries_match(runner, job, plan);
    }
    g_assert_cmpuint(resumed, >, made / 2);
}

/* The snapshot has translated the code at the points without them, and so have earlier tries. */
static void test_tries_with_other_plans(void)
{
    g_autoptr(Job) job = exact_job(ARCH_AARCH64, "%s threads");
    g_autoptr(Runner) runner = fixture_runner();
    g_autoptr(StallPlan) plan = steered_empty_plan();

    plan->header.start = 1000000;
    plan->header.flags = PLAN_LEARN;
    plan->header.learn_limit = MINUTE;
    g_auto(Observed) learning = steered_observe(runner, job, 1, plan);
    plan->header.flags = 0;
    g_auto(Observed) bare = steered_observe(runner, job, 1, plan);
    each_record (StallSite, site, learning.trace->sites)
        stall_plan_add(plan, (PlanPoint){site->place, ROLE_LEAD, .from = 3, .count = 1});
    g_auto(Observed) try = steered_observe(runner, job, 1, plan);
    g_auto(Observed) whole = observe_once(job, plan);

    g_assert_cmpuint(try.trace->summary.resumed_at, >, 0);
    g_assert_cmpuint(try.trace->summary.hash, !=, bare.trace->summary.hash);
    assert_same(&whole, &try);
}

static void test_a_try_is_judged_alike(void)
{
    static const char *const commands[] = {"@ crash", "@ deadlock",
                                           "sh -c '\"$CONDUCT\" crash; true'"};

    for (size_t i = 0; i < G_N_ELEMENTS(commands); i++) {
        g_autoptr(Job) job = exact_job(ARCH_X86_64, commands[i]);
        g_autoptr(Runner) runner = fixture_runner();
        g_autoptr(StallPlan) plan = steered_empty_plan();
        g_auto(Observed) bare = steered_observe(runner, job, 1, plan);

        plan->header.start = bare.trace->summary.instructions - 30000;
        g_assert_true(tries_match(runner, job, plan));
        g_auto(Observed) try = steered_observe(runner, job, 1, plan);
        if (i == 2)
            g_assert_nonnull(strstr(try.report->result.reason, " crash was killed by SIGSEGV"));
        g_assert_cmpint(try.report->result.outcome, ==, bare.report->result.outcome);
        g_assert_nonnull(fixture_thread_in(try.report, i == 1 ? "wait_here" : "fault_here"));
    }
}

int main(int argc, char **argv)
{
    support_init(&argc, &argv);
    fixture_add_for_each_arch("/exact/same-seed", test_same_seed_same_run);
    fixture_add_for_each_arch("/exact/kernel-state", test_kernel_state);
    g_test_add_func("/exact/other-output", test_other_output_is_a_divergence);
    g_test_add_func("/exact/another-worker", test_same_run_on_another_worker);
    g_test_add_func("/exact/wrapper", test_wrapper_with_pipes);
    g_test_add_func("/exact/only-holds", test_only_holds_change_a_run);
    g_test_add_func("/exact/overtaking", test_timers_overtake_only_by_choice);
    g_test_add_func("/exact/lock-step", test_threads_do_not_stay_in_lock_step);
    g_test_add_func("/exact/sleeps", test_sleeps_are_free);
    g_test_add_func("/exact/hangs", test_hangs);
    g_test_add_func("/exact/fork-with-threads", test_fork_with_threads);
    g_test_add_func("/exact/thread-limit", test_thread_limit);
    g_test_add_func("/exact/inexact", test_inexact_run_says_why);
    fixture_add_for_each_arch("/snapshots/own-state", test_a_try_has_its_own_state);
    fixture_add_for_each_arch("/snapshots/connections", test_a_try_has_its_own_connections);
    g_test_add_func("/snapshots/anywhere", test_snapshots_anywhere);
    g_test_add_func("/snapshots/other-plans", test_tries_with_other_plans);
    g_test_add_func("/snapshots/judged-alike", test_a_try_is_judged_alike);
    return g_test_run();
}
