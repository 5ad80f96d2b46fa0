/* Bug: Peterson's lock has no fence between its two stores and its loads. */
#include "common.h"

enum {
    ROUNDS = 10
};
static int wants[2], turn, inside, threads;

static void *contender(void *arg)
{
    int me = __atomic_fetch_add(&threads, 1, __ATOMIC_RELAXED);
    for (int i = 0; i < ROUNDS; i++) {
        work(2000);
        STORE(wants[me], 1, RELAXED); /* overtaken */
        STORE(turn, !me, RELEASE);    /* overtaken */
#ifdef FIXED
        __atomic_thread_fence(__ATOMIC_SEQ_CST);
#endif
        while (LOAD(wants[!me], RELAXED) && LOAD(turn, RELAXED) != me) /* overtakes */
            sched_yield();
        assert(__atomic_fetch_add(&inside, 1, __ATOMIC_ACQUIRE) == 0);
        work(500);
        __atomic_fetch_sub(&inside, 1, __ATOMIC_RELEASE);
        STORE(wants[me], 0, RELEASE);
    }
    return arg;
}

int main(void)
{
    return run_both(contender, contender);
}
