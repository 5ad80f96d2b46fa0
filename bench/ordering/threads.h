/* What the stress tests here share. */
#pragma once

#include <assert.h>
#include <pthread.h>
#include <sched.h>
#include <stdlib.h>

typedef void *ThreadFunc(void *);

/* Runs FIRST in one thread and OTHER in OTHERS more, until all have ended. */
static inline void run_threads(ThreadFunc *first, ThreadFunc *other, int others)
{
    pthread_t threads[8];

    for (long i = 0; i <= others; i++)
        pthread_create(&threads[i], NULL, i ? other : first, (void *)i);
    for (int i = 0; i <= others; i++)
        pthread_join(threads[i], NULL);
}

static inline void work(int steps)
{
    for (volatile int i = 0; i < steps; i++)
        continue;
}
