/* Bug: a spin lock is taken by a relaxed exchange, so what it guards may be read before it is held.
 */
#include "common.h"

enum {
    ROUNDS = 20
};
static int lock, tickets;

static void *clerk(void *arg)
{
    for (int i = 0; i < ROUNDS; i++) {
        work(2000);
        while (__atomic_exchange_n(&lock, 1, __ATOMIC_NEEDS_ACQUIRE)) /* overtaken */
            sched_yield();
        STORE(tickets, LOAD(tickets, RELAXED) + 1, RELAXED); /* overtakes */
        STORE(lock, 0, RELEASE);
    }
    return arg;
}

int main(void)
{
    run_both(clerk, clerk);
    assert(tickets == 2 * ROUNDS);
}
