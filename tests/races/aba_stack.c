/* Bug: the lock-free free list has no version tag, so take() can install a stale next link (ABA).
 * Shows as: assertion failure (SIGABRT), one segment with two owners. -DFIXED adds the tag. */
#include <assert.h>
#include <pthread.h>
#include <stdatomic.h>

enum {
    SEGMENTS = 8,
    BUCKETS = 16,
    STEPS = 12000
};
#ifdef FIXED
#define RETAG(old, index) ((((old) & ~0xffu) + 0x100) | (index))
#else
#define RETAG(old, index) (index)
#endif

static struct {
    atomic_uint next, owned, fill;
} segments[SEGMENTS + 1];
static atomic_uint free_list, records, large, longest;
static pthread_mutex_t stats_lock = PTHREAD_MUTEX_INITIALIZER;
static struct {
    unsigned count, sum, min, max;
} stats[BUCKETS];

static unsigned take(void)
{
    unsigned old = free_list, next;
    do
        next = segments[old & 0xff].next;                                      /* window */
    while (!atomic_compare_exchange_weak(&free_list, &old, RETAG(old, next))); /* window */
    unsigned s = old & 0xff, was_owned = atomic_exchange(&segments[s].owned, 1);
    assert(s && !was_owned);
    return s;
}

static void give(unsigned s)
{
    unsigned old = free_list;
    segments[s].owned = 0;
    do
        segments[s].next = old & 0xff;
    while (!atomic_compare_exchange_weak(&free_list, &old, RETAG(old, s)));
}

static unsigned encode(unsigned x)
{
    for (int i = 0; i < 30; i++)
        x = (x + 0x9e3779b9u) ^ (x << 6) ^ (x >> 2);
    return x;
}

static void account(unsigned r)
{
    unsigned b = r % BUCKETS, size = r >> 22;
    pthread_mutex_lock(&stats_lock);
    stats[b].sum += size;
    if (!stats[b].count++ || size < stats[b].min)
        stats[b].min = size;
    if (size > stats[b].max)
        stats[b].max = size;
    pthread_mutex_unlock(&stats_lock);
    if (size > 900)
        large++;
    for (unsigned l = longest; size > l && !atomic_compare_exchange_weak(&longest, &l, size);) {
    }
}

static unsigned log_records(unsigned r, unsigned s, int n)
{
    while (n--) {
        r = encode(r);
        segments[s].fill++;
        if (n % 6 == 0) {
            account(r);
            records++;
        }
    }
    return r;
}

static void *appender(void *arg)
{
    unsigned r = log_records(1, 0, STEPS / 3), a = take();
    r = log_records(r, a, STEPS / 3);
    unsigned b = take();
    log_records(r, b, STEPS / 3);
    give(a);
    give(b);
    return arg;
}

static void *compactor(void *arg)
{
    unsigned r = log_records(2, 0, STEPS / 2), scratch = take(), output = take();
    give(scratch);
    log_records(r, output, STEPS / 2);
    give(output);
    return arg;
}

int main(void)
{
    pthread_t a, c;
    for (unsigned s = 1; s <= SEGMENTS; s++)
        give(s);
    pthread_create(&a, 0, appender, 0);
    pthread_create(&c, 0, compactor, 0);
    pthread_join(a, 0);
    pthread_join(c, 0);
    for (int i = 0; i < SEGMENTS; i++)
        take();
    return 0;
}
