/* Bug: retire_buffer() computes "is marking on?" before it takes the heap lock, and marking can
 * start in between. Shows as: assertion failure (SIGABRT) on the stale flag. -DFIXED computes the
 * flag under the lock. */
#include <assert.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

enum {
    CLASSES = 8,
    CARDS = 256,
    STEPS = 12000
};
enum phase {
    IDLE,
    MARKING
};

static pthread_mutex_t heap_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t class_lock = PTHREAD_MUTEX_INITIALIZER;
static _Atomic enum phase phase;
static struct {
    unsigned live, bytes, peak;
} classes[CLASSES];
static atomic_uchar cards[CARDS];
static atomic_uint allocations, dirty_cards, scanned;
static unsigned retired_black, retired_white;

static unsigned next(unsigned x)
{
    for (int i = 0; i < 24; i++)
        x = (x ^ x >> 15) * 2246822519u + 1;
    return x;
}

static void allocate(unsigned r)
{
    unsigned c = r % CLASSES;
    pthread_mutex_lock(&class_lock);
    classes[c].live++;
    classes[c].bytes += 16u << c;
    if (classes[c].live > classes[c].peak)
        classes[c].peak = classes[c].live;
    pthread_mutex_unlock(&class_lock);
    allocations++;
}

static void sweep(unsigned r)
{
    unsigned c = r % CLASSES;
    pthread_mutex_lock(&class_lock);
    if (classes[c].live) {
        classes[c].live--;
        classes[c].bytes -= 16u << c;
    }
    pthread_mutex_unlock(&class_lock);
}

static void retire_buffer(void)
{
#ifndef FIXED
    bool marking = phase == MARKING; /* window */
#endif
    pthread_mutex_lock(&heap_lock); /* window */
#ifdef FIXED
    bool marking = phase == MARKING;
#endif
    if (marking)
        retired_black++;
    else
        retired_white++;
    assert(marking == (phase == MARKING));
    pthread_mutex_unlock(&heap_lock);
}

static void *mutator(void *arg)
{
    unsigned r = 1;
    for (int i = 1; i <= STEPS; i++) {
        r = next(r);
        if (r & 0x300) {
            if (!atomic_exchange(&cards[r >> 12 & (CARDS - 1)], 1))
                dirty_cards++;
        } else
            allocate(r);
        if (i % 5000 == 0)
            retire_buffer();
    }
    return arg;
}

static void *collector(void *arg)
{
    unsigned r = 2;
    for (int i = 1; i <= STEPS; i++) {
        r = next(r);
        if (r & 0x300) {
            if (atomic_exchange(&cards[i % CARDS], 0))
                scanned++;
        } else
            sweep(r);
        if (i == STEPS / 2) {
            pthread_mutex_lock(&heap_lock);
            phase = MARKING;
            pthread_mutex_unlock(&heap_lock);
        }
    }
    return arg;
}

int main(void)
{
    pthread_t m, c;
    pthread_create(&m, 0, mutator, 0);
    pthread_create(&c, 0, collector, 0);
    pthread_join(m, 0);
    pthread_join(c, 0);
    assert(retired_black + retired_white == 2 && scanned <= dirty_cards);
    return 0;
}
