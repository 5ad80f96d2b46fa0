/* Bug: a ticket lock waits for its turn without an acquire. */
#include "common.h"

enum {
    ROUNDS = 15
};
static unsigned next, serving;
static long balance;

static void *teller(void *arg)
{
    for (int i = 0; i < ROUNDS; i++) {
        work(1500);
        unsigned mine = __atomic_fetch_add(&next, 1, __ATOMIC_RELAXED);
        while (LOAD(serving, NEEDS_ACQUIRE) != mine) /* overtaken */
            sched_yield();
        balance += 10; /* overtakes */
        STORE(serving, mine + 1, RELEASE);
    }
    return arg;
}

int main(void)
{
    run_both(teller, teller);
    assert(balance == 2 * ROUNDS * 10);
}
