/* Bug: a ring's reader takes the head without an acquire. Its slot's address comes from its own
 * tail, not from the head, so the slot may be read first. */
#include "common.h"

enum {
    SLOTS = 8,
    MESSAGES = 40
};
static struct {
    unsigned head, tail;
    struct {
        double weight;
        short number;
    } slots[SLOTS];
} * ring;

static void *sender(void *arg)
{
    for (unsigned head = 0; head < MESSAGES; head++) {
        while (head - LOAD(ring->tail, ACQUIRE) == SLOTS)
            sched_yield();
        work(1500);
        ring->slots[head % SLOTS].weight = head * 0.5;
        ring->slots[head % SLOTS].number = head + 1;
        STORE(ring->head, head + 1, RELEASE);
    }
    return arg;
}

static void *receiver(void *arg)
{
    for (unsigned tail = 0; tail < MESSAGES; tail++) {
        while (LOAD(ring->head, NEEDS_ACQUIRE) <= tail) /* overtaken */
            sched_yield();
        assert(ring->slots[tail % SLOTS].number == tail + 1); /* overtakes */
        STORE(ring->tail, tail + 1, RELEASE);
    }
    return arg;
}

int main(void)
{
    ring = calloc(1, sizeof *ring);
    return run_both(sender, receiver);
}
