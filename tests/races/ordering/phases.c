/* Bug: the last thread to reach a barrier opens it without a release, so it may reset the count
 * after another thread has arrived for the next phase. */
#include "common.h"

enum {
    PHASES = 10,
    THREADS = 2
};
static int arrived, phase;

static void *worker(void *arg)
{
    for (int i = 0; i < PHASES; i++) {
        work(1500);
        int place = __atomic_add_fetch(&arrived, 1, __ATOMIC_ACQ_REL);
        assert(place <= THREADS);
        if (place == THREADS) {
            STORE(arrived, 0, RELAXED);         /* overtaken */
            STORE(phase, i + 1, NEEDS_RELEASE); /* overtakes */
        }
        while (LOAD(phase, ACQUIRE) == i)
            sched_yield();
    }
    return arg;
}

int main(void)
{
    return run_both(worker, worker);
}
