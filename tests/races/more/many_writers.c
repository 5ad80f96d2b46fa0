/* Twelve threads each publish a flag and then its value; a reader must come between the very first
 * pair. Shows as: assertion failure. -DFIXED writes the value first. */
#include "work.h"

enum {
    WRITERS = 12
};
static atomic_int resolved, target;

static void *writer(void *arg)
{
    work(800);
#ifdef FIXED
    target = 7;
#endif
    resolved = 1; /* window */
    target = 7;   /* window */
    work(800);
    return arg;
}

static void *reader(void *arg)
{
    work(4000);
    if (resolved)
        assert(target == 7);
    return arg;
}

int main(void)
{
    pthread_t threads[WRITERS + 1];
    for (int i = 0; i <= WRITERS; i++)
        threads[i] = spawn(i < WRITERS ? writer : reader, NULL);
    for (int i = 0; i <= WRITERS; i++)
        join(threads[i]);
    return 0;
}
