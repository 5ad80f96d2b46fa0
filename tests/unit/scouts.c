/* Scouts: branches of one exact run, which are rolled back. */
#include "controller/stalls/scouting.h"
#include "tests/support/steered_runs.h"
#include "tests/support/support.h"

enum {
    MOST_SCOUTS = 12
};

static StallPlan *scout_plan(const Observed *ordinary)
{
    StallPlan *plan = steered_empty_plan();

    plan->header.flags = PLAN_SCOUT;
    plan->header.learn_limit = MINUTE;
    plan->header.scout_time = 300 * MILLISECOND;
    plan->header.length = ordinary->trace->summary.instructions;
    return plan;
}

static void test_rollback_leaves_nothing(const void *data)
{
    g_autoptr(Job) job =
        steered_job((Arch)GPOINTER_TO_INT(data), "tests/programs/rolled_back.c", "%s");
    g_autoptr(Runner) runner = fixture_runner();
    g_auto(Observed) ordinary = steered_observe(runner, job, 1, NULL);
    g_autoptr(StallPlan) plan = scout_plan(&ordinary);
    g_auto(Observed) scout = steered_observe(runner, job, 1, plan);
    const ScoutReport *report = &scout.trace->scout;

    fixture_assert(ordinary.report, OUTCOME_PASS, NULL);
    fixture_assert(scout.report, OUTCOME_SCOUTED, NULL);
    g_assert_cmpuint(report->ending, ==, SCOUT_REACHED_END);
    g_assert_false(report->proposes);
    g_assert_cmpuint(report->branches[WAY_LOCK], >, 0);
    g_assert_cmpuint(report->cut_short, <, report->branches[WAY_CALL]);
    g_assert_cmpuint(scout.trace->summary.hash, ==, ordinary.trace->summary.hash);
}

static RunReport *run(Runner *runner, Scouting *scouting, RunSpec *spec)
{
    spec->may_warm = true;
    RunReport *report = runner_run(runner, spec, NULL);
    scouting_observe(scouting, spec, &report->result);
    return report;
}

/* Only scouts search. Gives the first run that one proposes, or NULL once a round has had none. */
static RunReport *run_first_proposal(Job *job, bool whole_round)
{
    g_autoptr(Runner) runner = fixture_runner();
    g_auto(Observed) ordinary = steered_observe(runner, job, 1, NULL);
    g_autoptr(Profile) profile = profile_load(NULL);
    Scouting *scouting = scouting_new(profile);
    RunReport *proposed = NULL;

    fixture_assert(ordinary.report, OUTCOME_PASS, NULL);
    for (int i = 0; !proposed && !(whole_round && scouting_rounds(scouting)); i++) {
        g_autoptr(RunSpec) spec = run_spec_new(job, PURPOSE_SEARCH, 1, HOUR);
        ScoutOrder order = {.header.seed = (uint64_t)i,
                            .length = ordinary.trace->summary.instructions};

        g_assert_cmpint(i, <, MOST_SCOUTS);
        scouting_plan(scouting, &order, spec);
        run_report_free(run(runner, scouting, spec));
        if (scouting_next_proposal(scouting, spec))
            proposed = run(runner, scouting, spec);
    }
    scouting_free(scouting);
    return proposed;
}

static void test_proposal_fails(const void *data)
{
    g_autoptr(Job) job =
        steered_job((Arch)GPOINTER_TO_INT(data), "tests/races/more/back_from_call.c", "%s");
    g_autoptr(RunReport) report = run_first_proposal(job, false);

    fixture_assert(report, OUTCOME_ASSERT, NULL);
    g_assert_nonnull(fixture_thread_in(report, "walk"));
}

static void test_deadlock_behind_a_wrapper(void)
{
    g_autoptr(Job) job =
        steered_job(ARCH_AARCH64, "tests/races/more/lock_order.c", "/bin/sh -c '%s; echo over'");
    g_autoptr(RunReport) report = run_first_proposal(job, false);

    fixture_assert(report, OUTCOME_HANG, "deadlock");
}

/* A scout may come upon a longer way to the failure first. */
static void test_one_switch_between_fields_of_a_word(void)
{
    g_autoptr(Job) job = steered_job(ARCH_AARCH64, "tests/programs/neighbours.c", "%s");
    g_autoptr(Runner) runner = fixture_runner();
    g_auto(Observed) ordinary = steered_observe(runner, job, 1, NULL);
    g_autoptr(StallPlan) plan = scout_plan(&ordinary);

    for (uint32_t switches = 0; switches != 1; plan->header.seed++) {
        g_auto(Observed) scout = steered_observe(runner, job, 1, plan);
        switches = scout.trace->scout.switch_count;
        g_assert_cmpuint(plan->header.seed, <, 4 * (uint64_t)MOST_SCOUTS);
    }
}

static void test_a_round_ends(void)
{
    g_autoptr(Job) job = steered_job(ARCH_AARCH64, "tests/races/other/exclusive_pair.c", "%s");

    g_assert_null(run_first_proposal(job, true));
}

int main(int argc, char **argv)
{
    support_init(&argc, &argv);
    fixture_add_for_each_arch("/scouts/rollback", test_rollback_leaves_nothing);
    fixture_add_for_each_arch("/scouts/proposal", test_proposal_fails);
    g_test_add_func("/scouts/deadlock", test_deadlock_behind_a_wrapper);
    g_test_add_func("/scouts/fields", test_one_switch_between_fields_of_a_word);
    g_test_add_func("/scouts/round", test_a_round_ends);
    return g_test_run();
}
