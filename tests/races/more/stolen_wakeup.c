/* A condition is tested with `if`, so a passer-by can take the item between signal and waking.
 * Shows as: assertion failure. -DFIXED tests it with `while`. */
#include "work.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t filled = PTHREAD_COND_INITIALIZER;
static int items;

static void put(void)
{
    pthread_mutex_lock(&lock);
    items++;
    pthread_cond_signal(&filled);
    pthread_mutex_unlock(&lock);
}

static void *consumer(void *arg)
{
    pthread_mutex_lock(&lock);
#ifdef FIXED
    while (items == 0)
#else
    if (items == 0) /* window */
#endif
        pthread_cond_wait(&filled, &lock); /* window */
    assert(items > 0);                     /* window */
    items--;
    pthread_mutex_unlock(&lock);
    return arg;
}

static void *thief(void *arg)
{
    work(90000);
    pthread_mutex_lock(&lock);
    if (items > 0)
        items--;
    pthread_mutex_unlock(&lock);
    return arg;
}

int main(void)
{
    pthread_t waiting = spawn(consumer, NULL);
    work(5000);
    put();
    join(spawn(thief, NULL));
    put();
    join(waiting);
    return 0;
}
