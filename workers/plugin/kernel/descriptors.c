/* Timer, signal and process descriptors. The host's would follow the host's clock, signals and
 * pids, so each is an eventfd, which is made readable at the right moments. They are known by their
 * numbers, so one that has come through a socket or execve() can only be read and polled. So can a
 * copy of a timer's. */
#include "workers/plugin/kernel/calls.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/signalfd.h>
#include <sys/timerfd.h>
#include <unistd.h>

enum {
    MOST_WATCHERS = 1024
};

/* A signal or a process descriptor. */
typedef struct {
    int fd;
    int pid; /* 0 for a signal descriptor. */
    uint64_t signals;
} Watcher;

static Watcher watchers[MOST_WATCHERS];
static size_t watcher_count;

static void set_readable(int fd, bool readable)
{
    eventfd_t count = 0;
    if ((poll(&(struct pollfd){fd, POLLIN, 0}, 1, 0) > 0) == readable)
        return;
    if (readable)
        eventfd_write(fd, 1);
    else
        eventfd_read(fd, &count);
}

static bool has_news(const Watcher *watcher)
{
    if (!watcher->pid)
        return signals_pending() & watcher->signals;
    const BoardProcess *watched = processes_find(watcher->pid);
    return !watched || watched->state == PROCESS_ZOMBIE;
}

void descriptors_refresh(void)
{
    for (BoardTimer *timer = board->timers; timer < board->timers + board->status.timers; timer++)
        if (timer->kind == TIMER_DESCRIPTOR && timer->expirations &&
            timer->signal.process == self->process) {
            eventfd_write(timer->id, timer->expirations);
            timer->expirations = 0;
        }
    for (size_t i = 0; i < watcher_count; i++)
        set_readable(watchers[i].fd, has_news(&watchers[i]));
}

static Watcher *find_watcher(int fd)
{
    for (size_t i = 0; i < watcher_count; i++)
        if (watchers[i].fd == fd)
            return &watchers[i];
    return NULL;
}

int descriptors_pid(int fd)
{
    const Watcher *watcher = find_watcher(fd);
    return watcher ? watcher->pid : 0;
}

bool descriptors_read(const HostCall *call, long *result)
{
    const Watcher *source = call->number == SYS_read ? find_watcher(call_int(call, 0)) : NULL;
    struct signalfd_siginfo *into = call_pointer(call, 1);
    size_t room = source && !source->pid ? call->args[2] / sizeof *into : 0, count = 0;
    siginfo_t info;

    for (; count < room && signals_take(source->signals, &info); count++)
        into[count] = (struct signalfd_siginfo){
            .ssi_signo = info.si_signo,
            .ssi_code = info.si_code,
            .ssi_pid = info.si_pid,
            .ssi_uid = info.si_uid,
            .ssi_status = info.si_status,
            .ssi_int = info.si_int,
            .ssi_ptr = (uintptr_t)info.si_ptr,
        };
    *result = count ? (long)(count * sizeof *into) : room ? -EAGAIN : -EINVAL;
    return source != NULL;
}

/* FLAGS are an eventfd's. */
static long add_watcher(Watcher watcher, long flags)
{
    watcher.fd = watcher_count == MOST_WATCHERS ? -EMFILE : (int)HOST_CALL(eventfd2, 0, flags);
    if (watcher.fd >= 0)
        watchers[watcher_count++] = watcher;
    return watcher.fd;
}

static long make_signal_descriptor(const HostCall *call)
{
    Watcher *existing = find_watcher(call_int(call, 0));
    uint64_t signals = *(uint64_t *)call->args[1];

    if (call_int(call, 0) == -1)
        return add_watcher((Watcher){.signals = signals}, call->args[3]);
    if (!existing || existing->pid)
        return -EINVAL;
    existing->signals = signals;
    return existing->fd;
}

static long make_process_descriptor(const HostCall *call)
{
    int pid = call_int(call, 0), flags = call_int(call, 1);

    if (pid <= 0 || (flags & ~O_NONBLOCK))
        return -EINVAL;
    return processes_find(pid) ? add_watcher((Watcher){.pid = pid}, flags | EFD_CLOEXEC) : -ESRCH;
}

static long make_timer_descriptor(const HostCall *call)
{
    int clock = call_int(call, 0);
    long fd = clock_read(clock) < 0 || clock_counts_cpu(clock)
                  ? -EINVAL
                  : HOST_CALL(eventfd2, 0, call->args[1]);

    if (fd < 0 || timers_add(TIMER_DESCRIPTOR, (int)fd, clock))
        return fd;
    close((int)fd);
    return -EMFILE;
}

static long set_timer_descriptor(const HostCall *call)
{
    long result = timers_set(timers_find(TIMER_DESCRIPTOR, call_int(call, 0)),
                             call_int(call, 1) & TFD_TIMER_ABSTIME, call_pointer(call, 2),
                             call_pointer(call, 3));
    if (result == 0 && call->args[2])
        set_readable(call_int(call, 0), false);
    return result;
}

/* Before Linux 6.5, the host does not tell the agent that an eventfd is a semaphore. */
static long make_counter(const HostCall *call)
{
    board->status.no_snapshot |= call_int(call, 1) & EFD_SEMAPHORE;
    return farm_host_call(call);
}

static void forget(unsigned first, unsigned last)
{
    for (BoardTimer *timer = board->timers; timer < board->timers + board->status.timers; timer++)
        if (timer->kind == TIMER_DESCRIPTOR && timer->signal.process == self->process &&
            (unsigned)timer->id - first <= last - first)
            timer->kind = TIMER_FREE;
    for (size_t i = watcher_count; i-- > 0;)
        if ((unsigned)watchers[i].fd - first <= last - first)
            watchers[i] = watchers[--watcher_count];
}

static long close_descriptors(const HostCall *call)
{
    long result = farm_host_call(call);

    if (call->number == SYS_close)
        forget(call_int(call, 0), call_int(call, 0));
    else if (result == 0 && !(call_int(call, 2) & CLOSE_RANGE_CLOEXEC))
        forget(call_int(call, 0), call_int(call, 1));
    return result;
}

long descriptors_copy(const HostCall *call)
{
    long copy = farm_host_call(call);

    if (copy < 0)
        return copy;
    forget(copy, copy);
    const Watcher *original = find_watcher(call_int(call, 0));
    if (original && watcher_count < MOST_WATCHERS)
        watchers[watcher_count++] = (Watcher){(int)copy, original->pid, original->signals};
    return copy;
}

const CallRow descriptor_calls[] = {
    {SYS_signalfd4, make_signal_descriptor},
    {SYS_pidfd_open, make_process_descriptor},
    {SYS_timerfd_create, make_timer_descriptor},
    {SYS_timerfd_settime, set_timer_descriptor},
    {SYS_eventfd2, make_counter},
    {SYS_close, close_descriptors},
    {SYS_close_range, close_descriptors},
    {SYS_dup, descriptors_copy},
    {SYS_dup3, descriptors_copy},
    {0},
};
