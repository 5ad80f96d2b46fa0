/* Threads, clocks and waits of the plugin's own. */
#include "workers/plugin/plugin.h"

#include <limits.h>
#include <linux/futex.h>
#include <signal.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    STACK_SIZE = 256 * 1024
};

bool aside_start(pthread_t *thread, void *(*func)(void *), void *data)
{
    pthread_attr_t attributes;
    sigset_t all;

    sigfillset(&all);
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    pthread_attr_setsigmask_np(&attributes, &all);
    int status = pthread_create(thread, &attributes, func, data);
    pthread_attr_destroy(&attributes);
    return status == 0;
}

/* QEMU's descriptors are the guest's. One that we opened there, however briefly, could take a
 * number that the guest counts on. */
bool aside_enter(void)
{
    if (close_range(0, UINT_MAX, CLOSE_RANGE_UNSHARE) == 0)
        return true;
    plugin_fault("cannot leave the guest's descriptors");
    return false;
}

int64_t aside_clock(clockid_t clock)
{
    struct timespec now;
    if (clock_gettime(clock, &now) != 0)
        return -1;
    return now.tv_sec * 1000000 + now.tv_nsec / 1000;
}

void aside_wait(_Atomic uint32_t *word, uint32_t seen, int64_t time)
{
    struct timespec limit = {time / 1000000, time % 1000000 * 1000};
    syscall(SYS_futex, word, FUTEX_WAIT, seen, time < 0 ? NULL : &limit, NULL, 0);
}

void aside_wake(_Atomic uint32_t *word)
{
    syscall(SYS_futex, word, FUTEX_WAKE, INT_MAX, NULL, NULL, 0);
}
