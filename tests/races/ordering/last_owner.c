/* Bug: a reference is dropped without a release, so the last owner may miss another's result. */
#include "common.h"

enum {
    JOBS = 10
};
static struct {
    int owners, results[2];
} jobs[JOBS];
static int workers;

static void *worker(void *arg)
{
    int me = __atomic_fetch_add(&workers, 1, __ATOMIC_RELAXED);
    for (int i = 0; i < JOBS; i++) {
        work(2500);
        STORE(jobs[i].results[me], 7, RELAXED);                                 /* overtaken */
        if (__atomic_fetch_sub(&jobs[i].owners, 1, __ATOMIC_NEEDS_RELEASE) > 1) /* overtakes */
            continue;
        __atomic_thread_fence(__ATOMIC_ACQUIRE);
        assert(jobs[i].results[0] + jobs[i].results[1] == 14);
    }
    return arg;
}

int main(void)
{
    for (int i = 0; i < JOBS; i++)
        jobs[i].owners = 2;
    return run_both(worker, worker);
}
