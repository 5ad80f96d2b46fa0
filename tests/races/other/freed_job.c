/* Bug: await() marks a job as collected and then checks it once more, but the reaper frees jobs
 * that are so marked. Shows as: an assert, and only if freed memory is overwritten. */
#define _GNU_SOURCE
#include <assert.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>

struct job {
    long before[4]; /* The allocator keeps its own links at both ends. */
    atomic_int collected;
    atomic_int done;
    long after[2];
};

static __attribute__((noinline)) void await(struct job *job)
{
    job->collected = 1;
    assert(job->done == 1);
}

static void *reap(void *data)
{
    struct job *job = data;
    pthread_setname_np(pthread_self(), "reaper");
    while (!job->collected)
        sched_yield();
    free(job);
    return NULL;
}

int main(void)
{
    struct job *job = calloc(1, sizeof *job);
    pthread_t reaper;
    job->done = 1;
    pthread_create(&reaper, NULL, reap, job);
    await(job);
    pthread_join(reaper, NULL);
    return 0;
}
