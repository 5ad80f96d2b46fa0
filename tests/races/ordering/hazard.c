/* Bug: a hazard pointer is set with no full barrier before the second look at what it guards. */
#include "common.h"

enum {
    VERSIONS = 15
};
static struct config {
    int live;
} configs[VERSIONS] = {{1}}, *current = configs, *hazard;
static int done;

static void *updater(void *arg)
{
    for (int i = 1; i < VERSIONS; i++) {
        work(2000);
        configs[i].live = 1;
        struct config *old = __atomic_exchange_n(&current, &configs[i], __ATOMIC_SEQ_CST);
        while (LOAD(hazard, SEQ_CST) == old)
            sched_yield();
        STORE(old->live, 0, RELAXED);
    }
    STORE(done, 1, RELEASE);
    return arg;
}

static void *reader(void *arg)
{
    for (; !LOAD(done, ACQUIRE); sched_yield()) {
        struct config *config = LOAD(current, ACQUIRE);
        STORE(hazard, config, RELAXED); /* overtaken */
#ifdef FIXED
        __atomic_thread_fence(__ATOMIC_SEQ_CST);
#endif
        if (LOAD(current, ACQUIRE) == config) { /* overtakes */
            work(10);
            assert(LOAD(config->live, RELAXED));
        }
        STORE(hazard, 0, RELEASE);
    }
    return arg;
}

int main(void)
{
    return run_both(reader, updater);
}
