/* Shutdown: a detached thread flushes through a table that an exit handler has taken away.
 * Shows as: null dereference. -DFIXED leaves the table alone. */
#include <unistd.h>

#include "work.h"

static atomic_uint storage[4];
static atomic_uint *_Atomic counters = storage;

static void tear_down(void)
{
#ifndef FIXED
    counters = NULL; /* window */
#endif
}

static void *flusher(void *arg)
{
    usleep(60000);
    counters[1]++; /* window */
    return arg;
}

int main(void)
{
    atexit(tear_down);
    pthread_detach(spawn(flusher, NULL));
    work(8000);
    return 0; /* window */
}
