/* Lock order among five threads: each takes its own arena's lock and then its neighbour's.
 * Shows as: deadlock. -DFIXED takes the lower one first. */
#include "work.h"

enum {
    ARENAS = 5
};
static struct arena {
    pthread_mutex_t lock;
    int chunks;
} arenas[ARENAS];

static void *balance(void *arg)
{
    struct arena *own = arg, *next = &arenas[(own - arenas + 1) % ARENAS];
    work(1000 + 1500 * (int)(own - arenas));
#ifdef FIXED
    if (next < own) {
        next = own;
        own = arenas;
    }
#endif
    pthread_mutex_lock(&own->lock);  /* window */
    pthread_mutex_lock(&next->lock); /* window */
    own->chunks--;
    next->chunks++;
    pthread_mutex_unlock(&next->lock);
    pthread_mutex_unlock(&own->lock);
    return NULL;
}

int main(void)
{
    pthread_t threads[ARENAS];
    for (int i = 0; i < ARENAS; i++)
        pthread_mutex_init(&arenas[i].lock, NULL);
    for (int i = 0; i < ARENAS; i++)
        threads[i] = spawn(balance, &arenas[i]);
    for (int i = 0; i < ARENAS; i++)
        join(threads[i]);
    return 0;
}
