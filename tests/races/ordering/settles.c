/* No bug on any hardware, though there is no barrier: a store does not stay hidden, nor a load
 * early, for as long as a thread sleeps. */
#include "common.h"

#include <unistd.h>

enum {
    ROUNDS = 8
};
static int data[2][ROUNDS], ready[2][ROUNDS];

static void *writer(void *arg)
{
    for (int i = 0; i < ROUNDS; i++) {
        STORE(data[0][i], 1, RELAXED);
        STORE(ready[0][i], 1, RELAXED);
        work(2000);
        STORE(data[1][i], 1, RELAXED);
        usleep(200);
        STORE(ready[1][i], 1, RELAXED);
    }
    return arg;
}

static void *reader(void *arg)
{
    for (int i = 0; i < ROUNDS; i++) {
        while (!LOAD(ready[0][i], RELAXED))
            sched_yield();
        usleep(200);
        assert(LOAD(data[0][i], RELAXED));
        while (!LOAD(ready[1][i], RELAXED))
            sched_yield();
        assert(LOAD(data[1][i], RELAXED));
    }
    return arg;
}

int main(void)
{
    return run_both(writer, reader);
}
