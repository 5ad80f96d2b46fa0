/* Atomicity between locked sections: a transfer debits and credits under the lock, but not at once.
 * Shows as: assertion failure in the audit. -DFIXED keeps the lock. */
#include "work.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int young = 1000, old, queries;

static void query(void)
{
    pthread_mutex_lock(&lock);
    queries++;
    pthread_mutex_unlock(&lock);
}

static void promote(int bytes)
{
    pthread_mutex_lock(&lock);
    young -= bytes; /* window */
#ifndef FIXED
    pthread_mutex_unlock(&lock); /* window */
    pthread_mutex_lock(&lock);   /* window */
#endif
    old += bytes;
    pthread_mutex_unlock(&lock);
}

static void *auditor(void *arg)
{
    for (int i = 0; i < 900; i++) {
        work(12);
        query();
    }
    pthread_mutex_lock(&lock);
    assert(young + old == 1000);
    pthread_mutex_unlock(&lock);
    return arg;
}

int main(void)
{
    pthread_t thread = spawn(auditor, NULL);
    for (int i = 1; i < 1000; i++) {
        work(12);
        query();
        if (i % 300 == 0)
            promote(i / 10);
    }
    join(thread);
    return 0;
}
