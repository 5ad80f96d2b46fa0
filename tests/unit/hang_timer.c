/* What does and does not count towards a timeout. */
#include "workers/sandbox/hang_timer.h"

#include "tests/support/support.h"

#define TICK ((Micros)SAMPLE_INTERVAL)

typedef struct {
    ProgressSample sample;
    Micros gap; /* Between samples, as the farm sees it. */
    Micros grace;
    Micros stall; /* In each. */
    HangState state;
    int samples; /* Until then, with a timeout of a second. */
} Case;

static void test_cases(void)
{
    const Case cases[] = {
        {{TICK, TICK, .cpu = TICK}, TICK, .state = HANG_TIMEOUT, .samples = 10},
        /* It had a quarter of a processor. */
        {{TICK, TICK / 4, .cpu = TICK / 4}, TICK, .state = HANG_TIMEOUT, .samples = 40},
        /* Our stalls took half of its time. */
        {{TICK, TICK, .cpu = 0}, TICK, .stall = TICK / 2, .state = HANG_TIMEOUT, .samples = 20},
        /* Everything stood still for an hour, more than once. */
        {{HOUR, HOUR, .cpu = 0}, HOUR, .state = HANG_TIMEOUT, .samples = 4},
        /* Samples queued up while the farm was stopped, and the run waited for it. */
        {{TICK, TICK, .cpu = 0, .stuck = true}, 0, .state = HANG_NONE, .samples = 1000},
        {{TICK, TICK, .cpu = 0, .stuck = true}, TICK, .state = HANG_DEADLOCK, .samples = 4},
        /* Only a run that is computing gets its grace. */
        {{TICK, TICK, .cpu = TICK}, TICK, SECOND, .state = HANG_TIMEOUT, .samples = 20},
        {{TICK, TICK, .cpu = 0}, TICK, SECOND, .state = HANG_TIMEOUT, .samples = 10},
    };
    for (const Case *c = cases; c < cases + G_N_ELEMENTS(cases); c++) {
        HangTimer timer = hang_timer_start(&(RunSpec){.timeout = SECOND, .grace = c->grace}, 0);
        HangState state = HANG_NONE;
        int count = 0;
        while (state == HANG_NONE && count < 1000) {
            count++;
            state = hang_timer_sample(&timer, &c->sample, count * c->gap, count * c->stall);
        }
        g_assert_cmpint(state, ==, c->state);
        g_assert_cmpint(count, ==, c->samples);
    }
}

int main(int argc, char **argv)
{
    support_init(&argc, &argv);
    g_test_add_func("/hang-timer/cases", test_cases);
    return g_test_run();
}
