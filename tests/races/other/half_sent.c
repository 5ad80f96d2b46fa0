/* Bug: send_both() queues its first request before it notes that there is a second, so finish() may
 * take the first for the only one. The queue's own word is used right before any stall that shows
 * this, and `has_second` is not written again before the failure. Shows as: an assert. */
#include <assert.h>
#include <pthread.h>
#include <sched.h>

static volatile int queued, has_second;

static __attribute__((noipa)) void take_request(void)
{
    while (!queued)
        sched_yield();
}

static __attribute__((noipa)) void finish(void)
{
    assert(has_second);
}

static void *serve(void *data)
{
    take_request();
    finish();
    return data;
}

static __attribute__((noipa)) void send_both(void)
{
    has_second = 0;
    for (volatile int i = 0; i < 60; i++)
        continue;
    queued = 1;
    has_second = 1;
}

int main(void)
{
    pthread_t thread;
    pthread_create(&thread, NULL, serve, NULL);
    send_both();
    pthread_join(thread, NULL);
    return 0;
}
