#include "controller/model/cross_check.h"

#include "tests/support/support.h"

static bool acquits(int64_t passes, int64_t others, int64_t control_hits, int64_t control_runs)
{
    return cross_check_is_emulation_only(&(CrossCheck){.passes = passes,
                                                       .others = others,
                                                       .control_hits = control_hits,
                                                       .control_runs = control_runs});
}

static void test_needs_enough_passes(void)
{
    g_assert_true(acquits(100, 0, 12, 12));
    g_assert_false(acquits(20, 0, 12, 12));
    g_assert_false(acquits(1000, 0, 12, 1200));
    g_assert_true(acquits(10000, 0, 12, 1200));
}

static void test_needs_a_known_rate(void)
{
    g_assert_false(acquits(1000000, 0, 0, 0));
    g_assert_false(acquits(1000000, 0, 0, 500));
    g_assert_false(acquits(1000000, 0, 1, 1));
}

static void test_other_failures_leave_doubt(void)
{
    g_assert_false(acquits(1000, 50, 12, 12));
}

int main(int argc, char **argv)
{
    support_init(&argc, &argv);
    g_test_add_func("/cross-checks/needs-enough-passes", test_needs_enough_passes);
    g_test_add_func("/cross-checks/needs-a-known-rate", test_needs_a_known_rate);
    g_test_add_func("/cross-checks/other-failures-leave-doubt", test_other_failures_leave_doubt);
    return g_test_run();
}
