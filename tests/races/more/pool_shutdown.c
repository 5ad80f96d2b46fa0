/* A pool of ten counts a task as done between taking it and marking itself busy, so main can find
 * it idle too soon. Shows as: assertion failure. -DFIXED marks it busy under the lock. */
#include <sched.h>

#include "work.h"

enum {
    WORKERS = 10,
    TASKS = 60
};
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int queued = TASKS;
static atomic_int busy, done;

static void *worker(void *arg)
{
    for (;;) {
        pthread_mutex_lock(&lock);
        int taken = queued > 0;
        queued -= taken; /* window */
#ifdef FIXED
        busy += taken;
#endif
        pthread_mutex_unlock(&lock); /* window */
        if (!taken)
            return arg;
#ifndef FIXED
        busy++; /* window */
#endif
        work(400);
        done++;
        busy--;
    }
}

static int is_idle(void)
{
    pthread_mutex_lock(&lock);
    int idle = queued == 0 && busy == 0;
    pthread_mutex_unlock(&lock);
    return idle;
}

int main(void)
{
    pthread_t threads[WORKERS];
    for (int i = 0; i < WORKERS; i++)
        threads[i] = spawn(worker, NULL);
    while (!is_idle())
        sched_yield();
    assert(done == TASKS);
    for (int i = 0; i < WORKERS; i++)
        join(threads[i]);
    return 0;
}
