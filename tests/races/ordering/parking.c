/* Bug: a producer has no full barrier between adding work and looking for a sleeper, so both may
 * miss the other, and the worker sleeps for ever. */
#include "common.h"

#include <semaphore.h>

enum {
    TASKS = 10
};
static int added, finished, sleeping;
static sem_t wake;

static void *producer(void *arg)
{
    for (int i = 1; i <= TASKS; i++) {
        STORE(added, i, RELAXED); /* overtaken */
#ifdef FIXED
        __atomic_thread_fence(__ATOMIC_SEQ_CST);
#endif
        if (LOAD(sleeping, RELAXED)) /* overtakes */
            sem_post(&wake);
        while (LOAD(finished, ACQUIRE) < i)
            sched_yield();
    }
    return arg;
}

static void *worker(void *arg)
{
    for (int i = 1; i <= TASKS; i++) {
        while (LOAD(added, ACQUIRE) < i) {
            STORE(sleeping, 1, RELAXED);
            __atomic_thread_fence(__ATOMIC_SEQ_CST);
            if (LOAD(added, RELAXED) < i)
                sem_wait(&wake);
            STORE(sleeping, 0, RELAXED);
        }
        STORE(finished, i, RELEASE);
        work(1000);
    }
    return arg;
}

int main(void)
{
    sem_init(&wake, 0, 0);
    return run_both(producer, worker);
}
