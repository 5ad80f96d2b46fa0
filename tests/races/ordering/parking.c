/* Bug: a producer has no full barrier between adding work and looking for a sleeper, so both may
 * miss the other, and the worker sleeps for ever. */
#include "common.h"

#include <semaphore.h>

enum {
    TASKS = 10
};
static int added, sleeping;
static sem_t wake, finished;

static void *producer(void *arg)
{
    for (int i = 1; i <= TASKS; i++) {
        STORE(added, i, RELAXED); /* overtaken */
#ifdef FIXED
        __atomic_thread_fence(__ATOMIC_SEQ_CST);
#endif
        if (LOAD(sleeping, RELAXED)) /* overtakes */
            sem_post(&wake);
        sem_wait(&finished);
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
        sem_post(&finished);
        work(1000);
    }
    return arg;
}

int main(void)
{
    sem_init(&wake, 0, 0);
    sem_init(&finished, 0, 0);
    return run_both(producer, worker);
}
