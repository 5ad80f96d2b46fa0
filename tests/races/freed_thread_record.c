/* Bug: suspend_all() uses thread records after dropping the list lock, while an exiting thread
 * recycles its own. Shows as: assertion failure (SIGABRT) on a dead record. -DFIXED keeps the lock
 * while using the records. */
#include <assert.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdint.h>

enum {
    WORKERS = 2,
    STRINGS = 128,
    STEPS = 7000,
    LIVE = 0x11fe,
    DEAD = 0xdead
};
struct record {
    atomic_uint magic, suspend_count, polls;
    struct record *next;
};

static struct record records[WORKERS], *threads;
static pthread_mutex_t list_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t intern_lock = PTHREAD_MUTEX_INITIALIZER;
static struct {
    unsigned hash, uses;
} strings[STRINGS];
static unsigned hits, evictions;
static atomic_uint ticks, exited, safepoints;

static unsigned hash(unsigned x)
{
    for (int i = 0; i < 32; i++)
        x = (x ^ (x >> 13)) * 16777619u + i;
    return x;
}

static void intern(unsigned h)
{
    pthread_mutex_lock(&intern_lock);
    if (strings[h % STRINGS].hash == h)
        hits++;
    else {
        evictions += strings[h % STRINGS].uses > 0;
        strings[h % STRINGS].hash = h;
    }
    strings[h % STRINGS].uses++;
    pthread_mutex_unlock(&intern_lock);
}

static void detach(struct record *self)
{
    pthread_mutex_lock(&list_lock);
    struct record **p = &threads;
    while (*p != self)
        p = &(*p)->next;
    *p = self->next;
    pthread_mutex_unlock(&list_lock);
    self->magic = DEAD;
    exited++;
}

static void suspend_all(void)
{
    struct record *found[WORKERS];
    int n = 0;
    pthread_mutex_lock(&list_lock);
    for (struct record *r = threads; r; r = r->next)
        found[n++] = r;
#ifndef FIXED
    pthread_mutex_unlock(&list_lock); /* window */
#endif
    for (int i = 0; i < n; i++) {
        assert(found[i]->magic == LIVE); /* window */
        found[i]->suspend_count++;
    }
#ifdef FIXED
    pthread_mutex_unlock(&list_lock);
#endif
}

static void *worker(void *arg)
{
    struct record *self = arg;
    unsigned r = (uintptr_t)(self - records);
    for (int i = 0; i < STEPS; i++) {
        r = hash(r + ticks % 2);
        if (i % 4 == 0)
            intern(r % 300);
        self->polls++;
        if (self->suspend_count && atomic_exchange(&self->suspend_count, 0))
            safepoints++;
    }
    detach(self);
    return 0;
}

int main(void)
{
    pthread_t t[WORKERS];
    unsigned r = 9;
    for (int i = 0; i < WORKERS; i++) {
        records[i].magic = LIVE;
        records[i].next = threads;
        threads = &records[i];
    }
    for (int i = 0; i < WORKERS; i++)
        pthread_create(&t[i], 0, worker, &records[i]);
    for (int i = 1; i <= STEPS; i++) {
        r = hash(r + records[i % WORKERS].polls);
        if (i % 8 == 0) {
            intern(r % 300);
            ticks++;
        }
        if (i % 3000 == 0)
            suspend_all();
    }
    for (int i = 0; i < WORKERS; i++)
        pthread_join(t[i], 0);
    assert(exited == WORKERS && !threads && hits + evictions <= STEPS);
    return 0;
}
