/* Bug: a lock-free stack's push is a relaxed compare-and-swap, so a node may be taken before its
 * contents arrive. The taker needs no barrier, fixed or not. */
#include "common.h"

#define SWAP_IF(place, old, new, order)                                                            \
    __atomic_compare_exchange_n(&(place), &(old), new, 0, __ATOMIC_##order, __ATOMIC_RELAXED)

enum {
    NODES = 16
};
static struct node {
    struct node *next;
    long weight;
} * top;

static void *producer(void *arg)
{
    for (int i = 0; i < NODES; i++) {
        struct node *node = calloc(1, sizeof *node);
        work(2000);
        STORE(node->weight, 100 + i, RELAXED); /* overtaken */
        do
            STORE(node->next, LOAD(top, RELAXED), RELAXED);     /* overtaken */
        while (!SWAP_IF(top, node->next, node, NEEDS_RELEASE)); /* overtakes */
    }
    return arg;
}

static void *consumer(void *arg)
{
    for (int taken = 0; taken < NODES; sched_yield())
        for (struct node *node = __atomic_exchange_n(&top, 0, __ATOMIC_RELAXED); node;
             node = node->next, taken++)
            assert(node->weight >= 100);
    return arg;
}

int main(void)
{
    return run_both(producer, consumer);
}
