/* Bug: report() checks the profiler pointer and then reads it again; the profiler can be detached
 * in between. Shows as: null dereference (SIGSEGV). -DFIXED reads the pointer once. */
#include <assert.h>
#include <pthread.h>
#include <stdatomic.h>

enum {
    METHODS = 64,
    QUEUE = 32,
    STEPS = 14000
};
struct profiler {
    atomic_uint samples;
};

static struct profiler the_profiler;
static struct profiler *_Atomic profiler = &the_profiler;
static struct {
    atomic_uint calls, tier;
} methods[METHODS];
static pthread_mutex_t queue_lock = PTHREAD_MUTEX_INITIALIZER;
static unsigned queue[QUEUE], head, tail, dropped;
static atomic_uint compiled, code_bytes, fast_calls;

static unsigned interpret(unsigned x)
{
    for (int i = 0; i < 30; i++)
        x = (x << 7 | x >> 25) * 40503u + 7;
    return x;
}

static void request_compile(unsigned m)
{
    pthread_mutex_lock(&queue_lock);
    if (tail - head < QUEUE)
        queue[tail++ % QUEUE] = m;
    else
        dropped++;
    pthread_mutex_unlock(&queue_lock);
}

static void compile_one(void)
{
    int m = -1;
    pthread_mutex_lock(&queue_lock);
    if (head != tail)
        m = queue[head++ % QUEUE];
    pthread_mutex_unlock(&queue_lock);
    if (m < 0)
        return;
    methods[m].tier++;
    code_bytes += 64 + m;
    compiled++;
}

static void report(unsigned weight)
{
#ifdef FIXED
    struct profiler *p = profiler;
    if (p)
        p->samples += weight;
#else
    if (profiler)                    /* window */
        profiler->samples += weight; /* window */
#endif
}

static void *executor(void *arg)
{
    unsigned r = 3;
    for (int i = 1; i <= STEPS; i++) {
        r = interpret(r);
        unsigned m = (r >> 9) % METHODS;
        if (methods[m].tier > 1)
            fast_calls++;
        if (++methods[m].calls % 40 == 0)
            request_compile(m);
        if (i % 4000 == 0)
            report(m);
    }
    return arg;
}

static void *compiler(void *arg)
{
    unsigned r = 4;
    for (int i = 1; i <= STEPS; i++) {
        r = interpret(r);
        if (methods[(r >> 9) % METHODS].calls % 8 == 1)
            compile_one();
        if (i == STEPS * 2 / 3)
            profiler = 0;
    }
    return arg;
}

int main(void)
{
    pthread_t e, c;
    pthread_create(&e, 0, executor, 0);
    pthread_create(&c, 0, compiler, 0);
    pthread_join(e, 0);
    pthread_join(c, 0);
    assert(compiled == head && tail + dropped <= STEPS / 40);
    return 0;
}
