/* Between processes: a child can end, and be reaped by the handler, before its parent has listed
 * it. Shows as: abort in the handler. -DFIXED blocks the signal until it is listed. */
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

#include "work.h"

static volatile sig_atomic_t listed, reaped;

static void reap(int signal)
{
    (void)signal;
    if (wait(NULL) != listed)
        abort();
    reaped = 1;
}

int main(void)
{
    sigset_t child, none;
    sigemptyset(&none);
    sigemptyset(&child);
    sigaddset(&child, SIGCHLD);
    signal(SIGCHLD, reap);
#ifdef FIXED
    sigprocmask(SIG_BLOCK, &child, NULL);
#endif
    pid_t pid = fork(); /* window */
    if (pid <= 0) {
        work(80000);
        _exit(pid < 0 ? 77 : 0);
    }
    listed = pid; /* window */
    sigprocmask(SIG_BLOCK, &child, NULL);
    while (!reaped)
        sigsuspend(&none);
    return 0;
}
