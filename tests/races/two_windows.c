/* Bug: enter() can pass a stale "valid" check and then meet repatch() halfway; both threads must be
 * held up for that. Shows as: assertion failure (SIGABRT) on a half-patched stub. -DFIXED runs both
 * under one lock. */
#include <assert.h>
#include <pthread.h>
#include <stdatomic.h>

enum {
    SITES = 48,
    STEPS = 12000
};

static struct {
    atomic_uint valid, target, entries;
} stub = {1, 0x1000, 0};
static pthread_mutex_t feedback_lock = PTHREAD_MUTEX_INITIALIZER;
static struct {
    unsigned type, count, polymorphic;
} feedback[SITES];
static unsigned hottest;
static atomic_uint budget, inlined, slow_calls, backedges;
#ifdef FIXED
static pthread_mutex_t stub_lock = PTHREAD_MUTEX_INITIALIZER;
#define GUARDED(call) (pthread_mutex_lock(&stub_lock), call, pthread_mutex_unlock(&stub_lock))
#else
#define GUARDED(call) call
#endif

static void enter(void)
{
    if (stub.valid) {                  /* window */
        unsigned target = stub.target; /* window */
        assert(target != 0);
        stub.entries++;
    } else
        slow_calls++;
}

static void repatch(unsigned target)
{
    stub.valid = 0;
    inlined = 0;
    budget += 100;
    stub.target = 0;      /* window */
    stub.entries = 0;     /* window */
    stub.target = target; /* window */
    stub.valid = 1;
}

static unsigned step(unsigned x)
{
    for (int i = 0; i < 30; i++)
        x = (x ^ x >> 11) * 1103515245u + 12345;
    return x;
}

static void observe(unsigned r)
{
    unsigned s = (r >> 8) % SITES;
    pthread_mutex_lock(&feedback_lock);
    if (feedback[s].count++ && feedback[s].type != r >> 30)
        feedback[s].polymorphic++;
    feedback[s].type = r >> 30;
    if (feedback[s].count > feedback[hottest].count)
        hottest = s;
    pthread_mutex_unlock(&feedback_lock);
}

static void *runner(void *arg)
{
    unsigned r = 11;
    for (int i = 1; i < STEPS; i++) {
        r = step(r);
        backedges++;
        if (i % 6 == 0)
            observe(r);
        if (i % 64 == 0)
            budget++;
        if (i % 4000 == 0)
            GUARDED(enter());
    }
    return arg;
}

static void *optimiser(void *arg)
{
    unsigned r = 12;
    for (int i = 1; i < STEPS; i++) {
        r = step(r + backedges);
        if (i % 8 == 0) {
            pthread_mutex_lock(&feedback_lock);
            if (feedback[hottest].polymorphic < budget)
                inlined++;
            pthread_mutex_unlock(&feedback_lock);
        }
        if (i == STEPS * 2 / 3)
            GUARDED(repatch(r | 1));
    }
    return arg;
}

int main(void)
{
    pthread_t r, o;
    pthread_create(&r, 0, runner, 0);
    pthread_create(&o, 0, optimiser, 0);
    pthread_join(r, 0);
    pthread_join(o, 0);
    assert(stub.valid && backedges == STEPS - 1);
    return 0;
}
