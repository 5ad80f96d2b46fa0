#include "controller/search/setup_faults.h"

#include "tests/support/support.h"

static const SetupKey arm = {.arch = ARCH_ARM32};
static const SetupKey x86 = {.arch = ARCH_X86_64};

static bool must_wait(SetupFaults *faults, SetupKey setup, Micros now)
{
    g_auto(SetupFault) fault = {0};
    return setup_faults_find(faults, setup, now, &fault);
}

static Micros fail_at(SetupFaults *faults, Micros now)
{
    g_auto(SetupFault) fault = setup_faults_add(faults, arm, "no network", now);
    return fault.retry_at;
}

static void test_wait_doubles_up_to_a_limit(void)
{
    g_autoptr(SetupFaults) faults = setup_faults_new();
    const int seconds[] = {2, 4, 8, 16, 32, 64, 128, 256, 512, 600, 600};
    Micros now = HOUR;

    for (size_t i = 0; i < G_N_ELEMENTS(seconds); i++) {
        Micros retry_at = fail_at(faults, now);
        g_assert_cmpint(retry_at - now, ==, seconds[i] * (Micros)SECOND);
        g_assert_cmpint(fail_at(faults, now + 1), ==, retry_at);
        g_assert_true(must_wait(faults, arm, retry_at - 1));
        g_assert_false(must_wait(faults, arm, retry_at));
        g_assert_false(must_wait(faults, x86, now));
        now = retry_at;
    }
    setup_faults_forget(faults);
    g_assert_false(must_wait(faults, arm, now - 1));
}

int main(int argc, char **argv)
{
    support_init(&argc, &argv);
    g_test_add_func("/setup-faults/wait", test_wait_doubles_up_to_a_limit);
    return g_test_run();
}
