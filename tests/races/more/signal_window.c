/* A profiling signal reads a frame's two fields while its own thread is changing them.
 * Shows as: assertion failure in the handler. -DFIXED blocks the signal meanwhile. */
#include <signal.h>
#include <sys/time.h>

#include "work.h"

static volatile sig_atomic_t base = 1, limit = 2;

static void sample(int signal)
{
    (void)signal;
    if (limit != 2 * base)
        abort();
}

static void grow_stack(void)
{
    sigset_t alarm, before;
    sigemptyset(&alarm);
#ifdef FIXED
    sigaddset(&alarm, SIGALRM);
#endif
    sigprocmask(SIG_BLOCK, &alarm, &before);
    base = base + 4;   /* window */
    limit = limit + 8; /* window */
    sigprocmask(SIG_SETMASK, &before, NULL);
}

int main(void)
{
    struct itimerval every = {{0, 2000}, {0, 2000}};
    signal(SIGALRM, sample);
    setitimer(ITIMER_REAL, &every, NULL);
    for (int i = 0; i < 4; i++) {
        work(10000);
        grow_stack();
    }
    return 0;
}
