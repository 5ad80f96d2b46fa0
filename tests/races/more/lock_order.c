/* Lock order: unloading takes the loader's lock and then the code cache's; a sweep does the
 * reverse. Shows as: deadlock. -DFIXED uses one order. */
#include "work.h"

static pthread_mutex_t loader = PTHREAD_MUTEX_INITIALIZER, cache = PTHREAD_MUTEX_INITIALIZER;
static int classes, methods;

static void count(pthread_mutex_t *lock, int *what, int times)
{
    while (times--) {
        work(10);
        pthread_mutex_lock(lock);
        ++*what;
        pthread_mutex_unlock(lock);
    }
}

static void *sweeper(void *arg)
{
    count(&loader, &classes, 700);
#ifdef FIXED
    pthread_mutex_lock(&loader);
    pthread_mutex_lock(&cache);
#else
    pthread_mutex_lock(&cache);  /* window */
    pthread_mutex_lock(&loader); /* window */
#endif
    methods -= classes / 2;
    pthread_mutex_unlock(&loader);
    pthread_mutex_unlock(&cache);
    count(&cache, &methods, 300);
    return arg;
}

int main(void)
{
    pthread_t thread = spawn(sweeper, NULL);
    count(&cache, &methods, 300);
    pthread_mutex_lock(&loader); /* window */
    pthread_mutex_lock(&cache);  /* window */
    classes -= methods / 2;
    pthread_mutex_unlock(&cache);
    pthread_mutex_unlock(&loader);
    count(&loader, &classes, 700);
    join(thread);
    return 0;
}
