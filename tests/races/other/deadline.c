/* No race: it only gives its worker too little time. MILLISECONDS says how much. */
#include <semaphore.h>
#include <time.h>

#include "../more/work.h"

#ifndef MILLISECONDS
#define MILLISECONDS 60
#endif

static sem_t started, finished;
static atomic_int result;

static long now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec % 100000 * 1000 + time.tv_nsec / 1000000;
}

static void *ticker(void *arg)
{
    sem_post(&started);
    while (sem_trywait(&finished) != 0 || !result)
        nanosleep(&(struct timespec){0, 1000000}, NULL);
    return arg;
}

int main(void)
{
    sem_init(&started, 0, 0);
    sem_init(&finished, 0, 0);
    pthread_t thread = spawn(ticker, NULL);
    sem_wait(&started);
    long start = now();
    result = 1;
    long elapsed = now() - start;
    sem_post(&finished);
    assert(elapsed < MILLISECONDS);
    join(thread);
    return 0;
}
