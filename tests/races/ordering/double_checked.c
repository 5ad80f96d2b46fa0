/* Bug: the fast path of a double-checked initialisation has no acquire. */
#include "common.h"

enum {
    TYPES = 10,
    THREADS = 3
};
static struct {
    int ready;
    long size;
} types[TYPES];
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static __attribute__((noinline)) void set_up(int i)
{
    pthread_mutex_lock(&mutex);
    if (!types[i].ready) {
        types[i].size = 8 * (i + 1);
        STORE(types[i].ready, 1, RELEASE);
    }
    pthread_mutex_unlock(&mutex);
}

static void *user(void *arg)
{
    for (int i = 0; i < TYPES; i++) {
        work(1000);
        if (!LOAD(types[i].ready, NEEDS_ACQUIRE)) /* overtaken */
            set_up(i);
        assert(types[i].size); /* overtakes */
    }
    return arg;
}

int main(void)
{
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], 0, user, 0);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], 0);
}
