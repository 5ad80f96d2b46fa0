/* Bug: a sequence lock's writer lacks the barrier after it makes the sequence odd. */
#include "common.h"

static unsigned sequence, seconds, ticks;
static int done;

static void *timer(void *arg)
{
    for (unsigned i = 1; i <= 16; i++) {
        work(2500);
        STORE(sequence, sequence + 1, RELAXED); /* overtaken */
        __atomic_thread_fence(__ATOMIC_NEEDS_RELEASE);
        STORE(seconds, i, RELAXED); /* overtakes */
        STORE(ticks, 100 * i, RELAXED);
        STORE(sequence, sequence + 1, RELEASE);
    }
    STORE(done, 1, RELEASE);
    return arg;
}

static void *reader(void *arg)
{
    for (; !LOAD(done, ACQUIRE); sched_yield()) {
        unsigned before = LOAD(sequence, ACQUIRE), s = LOAD(seconds, RELAXED),
                 t = LOAD(ticks, RELAXED);
        __atomic_thread_fence(__ATOMIC_ACQUIRE);
        assert(before % 2 || LOAD(sequence, RELAXED) != before || t == 100 * s);
    }
    return arg;
}

int main(void)
{
    return run_both(timer, reader);
}
