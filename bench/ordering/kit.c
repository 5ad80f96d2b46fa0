/* A correct use of Concurrency Kit: a hash set that grows while it is read, a ring, a sequence lock
 * and a queue lock. */
#include <ck_hs.h>
#include <ck_ring.h>
#include <ck_sequence.h>
#include <ck_spinlock.h>

#include "threads.h"

enum {
    KEYS = 70,
    SLOTS = 16,
};

static ck_hs_t set;
static ck_ring_t ring;
static ck_ring_buffer_t slots[SLOTS];
static ck_sequence_t sequence;
static ck_spinlock_mcs_t lock;
static unsigned long keys[KEYS + 1], total;
static unsigned added, low, high;

static unsigned long hash(const void *key, unsigned long seed)
{
    return *(const unsigned long *)key * 2654435761U + seed;
}

static bool same(const void *a, const void *b)
{
    return *(const unsigned long *)a == *(const unsigned long *)b;
}

/* Readers may still be in an old table. */
static void never_free(void *memory, size_t size, bool defer)
{
}

static void *add_keys(void *unused)
{
    for (unsigned i = 1; i <= KEYS; i++) {
        work(300);
        keys[i] = i;
        ck_pr_fence_store();
        assert(ck_hs_put(&set, CK_HS_HASH(&set, hash, &keys[i]), &keys[i]));
        ck_sequence_write_begin(&sequence);
        ck_pr_store_uint(&low, i);
        ck_pr_store_uint(&high, i);
        ck_sequence_write_end(&sequence);
        ck_ring_enqueue_spmc(&ring, slots, &keys[i]);
        __atomic_store_n(&added, i, __ATOMIC_RELEASE);
    }
    return unused;
}

static void count_under_lock(void)
{
    ck_spinlock_mcs_context_t node;

    ck_spinlock_mcs_lock(&lock, &node);
    unsigned long before = total++;
    work(5);
    assert(total == before + 1);
    ck_spinlock_mcs_unlock(&lock, &node);
}

static void *look(void *unused)
{
    for (unsigned known = 0; known < KEYS; sched_yield()) {
        unsigned version = 0, first = 0, second = 0;
        unsigned long *taken = NULL;

        known = __atomic_load_n(&added, __ATOMIC_ACQUIRE);
        for (unsigned long key = 1; key <= known; key++)
            assert(ck_hs_get(&set, CK_HS_HASH(&set, hash, &key), &key));
        do {
            version = ck_sequence_read_begin(&sequence);
            first = ck_pr_load_uint(&low);
            second = ck_pr_load_uint(&high);
        } while (ck_sequence_read_retry(&sequence, version));
        assert(first == second);
        while (ck_ring_dequeue_spmc(&ring, slots, &taken))
            assert(*taken == (unsigned long)(taken - keys));
        count_under_lock();
    }
    return unused;
}

int main(void)
{
    static struct ck_malloc allocator = {.malloc = malloc, .free = never_free};

    ck_hs_init(&set, CK_HS_MODE_SPMC | CK_HS_MODE_OBJECT, hash, same, &allocator, 8, 1);
    ck_ring_init(&ring, SLOTS);
    run_threads(add_keys, look, 2);
    return 0;
}
