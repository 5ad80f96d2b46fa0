/* Two races in one function. One is found at once, and -DFIXED mends it. The other needs three
 * threads in turn, and stays. -DWORSE also mends the first, but brings a third. */
#include "../more/work.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int counter, key = 1, value = 10;
static int *volatile target = &counter;

static void *evict(void *arg)
{
    work(1400);
    target = NULL;
    pthread_mutex_lock(&lock);
    key = value = 0;
    pthread_mutex_unlock(&lock);
    return arg;
}

static void *fill(void *arg)
{
    work(900);
    pthread_mutex_lock(&lock);
    value = key == 0 ? 20 : value;
    pthread_mutex_unlock(&lock);
    return arg;
}

static void look_up(void)
{
#if defined FIXED || defined WORSE
    int *seen = target;
    if (seen)
        ++*seen;
#else
    if (target)
        ++*target;
#endif
#ifdef WORSE
    assert(seen == target);
#endif
    pthread_mutex_lock(&lock);
    int present = key == 1;
    pthread_mutex_unlock(&lock);
    pthread_mutex_lock(&lock);
    assert(!present || value != 20);
    pthread_mutex_unlock(&lock);
}

int main(void)
{
    pthread_t evictor = spawn(evict, NULL), filler = spawn(fill, NULL);

    work(300);
    look_up();
    join(evictor);
    join(filler);
    return 0;
}
