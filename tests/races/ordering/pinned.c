/* No bug on any hardware, though there is no barrier: both threads run on one processor. */
#define _GNU_SOURCE 1
#include "common.h"

enum {
    ROUNDS = 12
};
static int data[ROUNDS], ready[ROUNDS];

static void *writer(void *arg)
{
    for (int i = 0; i < ROUNDS; i++) {
        STORE(data[i], 1, RELAXED);
        STORE(ready[i], 1, RELAXED);
        sched_yield();
    }
    return arg;
}

static void *reader(void *arg)
{
    for (int i = 0; i < ROUNDS; i++) {
        while (!LOAD(ready[i], RELAXED))
            sched_yield();
        assert(LOAD(data[i], RELAXED));
    }
    return arg;
}

int main(void)
{
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    CPU_SET(sched_getcpu(), &cpus);
    assert(sched_setaffinity(0, sizeof cpus, &cpus) == 0);
    return run_both(writer, reader);
}
