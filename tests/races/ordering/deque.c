/* Bug: the owner of a work-stealing deque has no full barrier between lowering `bottom` and reading
 * `top`, so a task may be both popped and stolen. */
#include "common.h"

enum {
    BATCHES = 8,
    BATCH = 3
};
static int top, bottom, tasks[64], runs[BATCHES * BATCH], done;

static void run(int task)
{
    __atomic_fetch_add(&runs[task], 1, __ATOMIC_RELAXED);
}

static int claim(int index)
{
    return __atomic_compare_exchange_n(&top, &index, index + 1, 0, __ATOMIC_SEQ_CST,
                                       __ATOMIC_SEQ_CST);
}

static int pop(void)
{
    int b = LOAD(bottom, RELAXED) - 1;
    STORE(bottom, b, RELAXED); /* overtaken */
#ifdef FIXED
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
#endif
    int t = LOAD(top, RELAXED); /* overtakes */
    if (t < b || (t == b && claim(t)))
        run(LOAD(tasks[b], RELAXED));
    if (t >= b)
        STORE(bottom, b + 1, RELEASE);
    return t < b;
}

static void *owner(void *arg)
{
    for (int task = 0; task < BATCHES * BATCH;) {
        for (int i = 0; i < BATCH; i++) {
            STORE(tasks[bottom], task++, RELAXED);
            STORE(bottom, bottom + 1, RELEASE);
        }
        while (pop())
            work(500);
    }
    STORE(done, 1, RELEASE);
    return arg;
}

static void *thief(void *arg)
{
    for (; !LOAD(done, ACQUIRE); sched_yield()) {
        int t = LOAD(top, ACQUIRE);
        __atomic_thread_fence(__ATOMIC_SEQ_CST);
        if (t >= LOAD(bottom, ACQUIRE))
            continue;
        int task = LOAD(tasks[t], RELAXED);
        if (claim(t))
            run(task);
    }
    return arg;
}

int main(void)
{
    run_both(owner, thief);
    for (int task = 0; task < BATCHES * BATCH; task++)
        assert(runs[task] == 1);
}
