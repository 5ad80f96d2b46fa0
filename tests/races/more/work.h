/* Ordinary work, so that each program's window is a small part of its run. */
#pragma once

#include <assert.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

static atomic_uint tallies[16];

/* Safe in any thread, and in a signal handler. */
static inline void work(int steps)
{
    unsigned x = (unsigned)steps;
    while (steps-- > 0) {
        for (int i = 0; i < 30; i++)
            x = (x ^ x >> 13) * 2654435761U + 1;
        if (steps % 4 == 0)
            tallies[x >> 28]++;
    }
}

static inline pthread_t spawn(void *(*function)(void *), void *argument)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, function, argument) != 0)
        exit(77);
    return thread;
}

static inline void join(pthread_t thread)
{
    pthread_join(thread, NULL);
}
