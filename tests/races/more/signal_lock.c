/* A suspend signal's handler takes a lock that the interrupted thread may hold.
 * Shows as: deadlock. -DFIXED has the handler only try it. */
#include <signal.h>

#include "work.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int suspensions, buffers;
static atomic_int stop;

static void suspend(int signal)
{
    (void)signal;
    // NOLINTBEGIN(bugprone-signal-handler): this is the bug.
#ifdef FIXED
    if (pthread_mutex_trylock(&lock) != 0)
        return;
#else
    pthread_mutex_lock(&lock);
#endif
    suspensions++;
    pthread_mutex_unlock(&lock);
    // NOLINTEND(bugprone-signal-handler)
}

static void *mutator(void *arg)
{
    for (int i = 0; i < 3; i++) {
        work(6000);
        pthread_mutex_lock(&lock);   /* window */
        buffers += suspensions + 1;  /* window */
        pthread_mutex_unlock(&lock); /* window */
    }
    while (!stop)
        work(50);
    return arg;
}

int main(void)
{
    signal(SIGUSR1, suspend);
    pthread_t thread = spawn(mutator, NULL);
    work(9000);
    pthread_kill(thread, SIGUSR1);
    work(9000);
    stop = 1;
    join(thread);
    return 0;
}
