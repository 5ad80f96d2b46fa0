/* The method on seeded, made-up histories. bench/bisect.c does the same with more trials. */
#include "tests/support/bisect_world.h"
#include "tests/support/support.h"

#define HISTORY(...) (&(SimulatedHistory){.commits = 256, .build_cost = 50, .rate = __VA_ARGS__})

typedef struct {
    int named;
    int wrong;
    double cost;
    int most_builds;
    double expected_wrong; /* Going by the confidence that each answer stated. */
} Totals;

static Totals run_trials(const SimulatedHistory *history, int trials)
{
    Totals totals = {0};
    for (int seed = 1; seed <= trials; seed++) {
        SimulationResult result = bisect_world_simulate(history, seed);
        int builds = result.builds[PHASE_SEARCH] + result.builds[PHASE_CONFIRM];
        totals.cost += (result.runs[PHASE_SEARCH] + result.runs[PHASE_CONFIRM] +
                        history->build_cost * builds) /
                       trials;
        totals.most_builds = MAX(totals.most_builds, builds);
        totals.named += result.verdict == BISECT_FOUND;
        totals.wrong += result.verdict == BISECT_FOUND && !result.right;
        totals.expected_wrong += result.verdict == BISECT_FOUND ? 1 - result.confidence : 0;
        if (result.verdict == BISECT_AMBIGUOUS)
            g_assert_cmpfloat(result.true_change_probability, >, 0.001);
    }
    return totals;
}

static void test_costs_meet_their_targets(void)
{
    static const double targets[][2] = {{0.3, 550}, {0.05, 1050}, {0.01, 2800}};
    for (size_t i = 0; i < G_N_ELEMENTS(targets); i++) {
        Totals totals = run_trials(HISTORY(targets[i][0]), 200);
        g_assert_cmpint(totals.named, ==, 200);
        g_assert_cmpint(totals.wrong, <=, 10);
        g_assert_cmpfloat(totals.cost, <=, targets[i][1]);
    }
}

static void test_a_certain_failure_is_halved(void)
{
    Totals totals = run_trials(HISTORY(1), 60);
    g_assert_cmpint(totals.named - totals.wrong, ==, 60);
    g_assert_cmpint(totals.most_builds, <=, 8 + 2);
}

static void test_the_hard_cases(void)
{
    const SimulatedHistory *histories[] = {
        HISTORY(0.2, .merges = 0.3), HISTORY(0.2, .fix = true, .merges = 0.3),
        HISTORY(0.2, .older = 100),  HISTORY(0.2, .no_good_end = true),
        HISTORY(0.4, .uneven = 8),   HISTORY(0.3, .base_rate = 0.03)};
    for (size_t i = 0; i < G_N_ELEMENTS(histories); i++) {
        Totals totals = run_trials(histories[i], 20);
        g_assert_cmpint(totals.named - totals.wrong, >=, 19);
    }
}

static void test_confidence_holds_where_a_rate_only_rose(void)
{
    Totals totals = run_trials(HISTORY(0.05, .base_rate = 0.005), 150);
    g_assert_cmpint(totals.named, ==, 150);
    g_assert_cmpfloat(totals.wrong, <=, 2 * totals.expected_wrong);
}

static void test_broken_commits_never_give_a_wrong_name(void)
{
    Totals totals = run_trials(HISTORY(0.5, .broken = 0.3), 40);
    g_assert_cmpint(totals.wrong, ==, 0);
    g_assert_cmpint(totals.named, >, 10);
    g_assert_cmpint(totals.named, <, 40);
    g_assert_cmpint(run_trials(HISTORY(0.5, .broken = 1), 3).most_builds, <, 40);
}

static void test_prebuilt_builds_are_used_first(void)
{
    Totals totals = run_trials(HISTORY(0.5, .prebuilt = 8), 20);
    g_assert_cmpint(totals.named, ==, 20);
    g_assert_cmpint(totals.most_builds, <=, 4);
}

static void test_the_change_that_is_in_effect_is_named(void)
{
    const SimulatedHistory *histories[] = {
        HISTORY(0.2, .undone = 20, .hinted = true),
        HISTORY(0.2, .undone = 20, .hinted = true, .fix = true),
        HISTORY(0.3, .undone = 20, .cheap = 20000),
        HISTORY(0.3, .undone = 20, .hinted = true, .base_rate = 0.03)};
    for (size_t i = 0; i < G_N_ELEMENTS(histories); i++) {
        Totals totals = run_trials(histories[i], 20);
        g_assert_cmpint(totals.named - totals.wrong, >=, 19);
    }
}

int main(int argc, char **argv)
{
    support_init(&argc, &argv);
    g_test_add_func("/bisect/targets", test_costs_meet_their_targets);
    g_test_add_func("/bisect/certain", test_a_certain_failure_is_halved);
    g_test_add_func("/bisect/hard", test_the_hard_cases);
    g_test_add_func("/bisect/raised", test_confidence_holds_where_a_rate_only_rose);
    g_test_add_func("/bisect/broken", test_broken_commits_never_give_a_wrong_name);
    g_test_add_func("/bisect/prebuilt", test_prebuilt_builds_are_used_first);
    g_test_add_func("/bisect/undone", test_the_change_that_is_in_effect_is_named);
    return g_test_run();
}
