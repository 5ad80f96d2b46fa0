/* Three threads, in turn: a lookup picks a slot, eviction empties it, and a fill reuses it. The
 * lookup copes with an empty slot, but not with another key's value.
 * Shows as: assertion failure. -DFIXED checks the key again. */
#include "work.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int key = 1, value = 10;

static void *evict(void *arg)
{
    work(14000);
    pthread_mutex_lock(&lock);
    if (key == 1)
        key = value = 0;
    pthread_mutex_unlock(&lock);
    return arg;
}

static void *fill(void *arg)
{
    work(9000);
    pthread_mutex_lock(&lock);
    if (key == 0) {
        key = 2;
        value = 20;
    }
    pthread_mutex_unlock(&lock);
    return arg;
}

int main(void)
{
    pthread_t evictor = spawn(evict, NULL), filler = spawn(fill, NULL);
    work(3000);
    pthread_mutex_lock(&lock);
    int present = key == 1;      /* window */
    pthread_mutex_unlock(&lock); /* window */
    pthread_mutex_lock(&lock);   /* window */
#ifdef FIXED
    present = present && key == 1;
#endif
    assert(!present || value == 0 || value == 10);
    pthread_mutex_unlock(&lock);
    join(evictor);
    join(filler);
    return 0;
}
