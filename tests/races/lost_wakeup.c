/* Bug: the finalizer tests the request flag before taking the lock, so the only signal can come
 * before it waits. Shows as: a hang with every thread asleep. -DFIXED tests the flag under the
 * lock. */
#include <assert.h>
#include <pthread.h>
#include <stdatomic.h>

enum {
    HANDLES = 64,
    STEPS = 11000
};

static pthread_mutex_t request_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t request_cond = PTHREAD_COND_INITIALIZER;
static pthread_mutex_t handle_lock = PTHREAD_MUTEX_INITIALIZER;
static atomic_int requested;
static struct {
    unsigned target, age;
} handles[HANDLES];
static unsigned opened, closed;
static atomic_uint pressure, generation, promoted, visits;

static unsigned trace(unsigned x)
{
    for (int i = 0; i < 30; i++)
        x = (x ^ 61 ^ (x >> 16)) * 0x27d4eb2du;
    return x | 1;
}

static void open_handle(unsigned r)
{
    unsigned h = (r >> 8) % HANDLES;
    pthread_mutex_lock(&handle_lock);
    if (!handles[h].target) {
        handles[h].target = r;
        handles[h].age = 0;
        opened++;
    }
    pthread_mutex_unlock(&handle_lock);
}

static void age_handle(unsigned h, unsigned limit)
{
    pthread_mutex_lock(&handle_lock);
    if (handles[h].target && ++handles[h].age > limit) {
        handles[h].target = 0;
        closed++;
    }
    pthread_mutex_unlock(&handle_lock);
}

static void wait_for_request(void)
{
#ifdef FIXED
    pthread_mutex_lock(&request_lock);
    while (!requested)
        pthread_cond_wait(&request_cond, &request_lock);
    pthread_mutex_unlock(&request_lock);
#else
    while (!requested) {                   /* window */
        pthread_mutex_lock(&request_lock); /* window */
        pthread_cond_wait(&request_cond, &request_lock);
        pthread_mutex_unlock(&request_lock);
    }
#endif
}

static void *finalizer(void *arg)
{
    unsigned r = 7;
    for (int i = 0; i < STEPS; i++) {
        r = trace(r + generation);
        if (i % 5 == 0)
            age_handle(i % HANDLES, 2);
        if (pressure > 4096) {
            pressure = 0;
            promoted++;
        }
        visits++;
    }
    wait_for_request();
    for (int h = 0; h < HANDLES; h++)
        age_handle(h, 0);
    return arg;
}

int main(void)
{
    pthread_t f;
    unsigned r = 8;
    pthread_create(&f, 0, finalizer, 0);
    for (int i = 0; i < STEPS + 1000; i++) {
        r = trace(r + visits);
        if (i % 5 == 0)
            open_handle(r);
        pressure += r >> 27;
        if (i % 1024 == 0)
            generation += promoted;
    }
    pthread_mutex_lock(&request_lock);
    requested = 1;
    pthread_cond_signal(&request_cond);
    pthread_mutex_unlock(&request_lock);
    pthread_join(f, 0);
    assert(opened == closed);
    return 0;
}
