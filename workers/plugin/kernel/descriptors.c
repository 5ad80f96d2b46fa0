/* Timer and signal descriptors. The host's would follow the host's clock and signals, so each is an
 * eventfd, which is made readable at the right moments. They are known by the numbers that they
 * were made with: a copy from dup() can be read and polled, but not set. */
#include "workers/plugin/kernel/calls.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/signalfd.h>
#include <sys/timerfd.h>
#include <unistd.h>

enum {
    MOST_SIGNAL_DESCRIPTORS = 32
};

typedef struct {
    int fd;
    uint64_t signals;
} SignalDescriptor;

static SignalDescriptor signal_descriptors[MOST_SIGNAL_DESCRIPTORS];
static size_t signal_descriptor_count;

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

void descriptors_refresh(void)
{
    for (BoardTimer *timer = board->timers; timer < board->timers + board->status.timers; timer++)
        if (timer->kind == TIMER_DESCRIPTOR && timer->expirations &&
            timer->signal.process == self->process) {
            eventfd_write(timer->id, timer->expirations);
            timer->expirations = 0;
        }
    for (size_t i = 0; i < signal_descriptor_count; i++)
        set_readable(signal_descriptors[i].fd, signals_pending() & signal_descriptors[i].signals);
}

static SignalDescriptor *find_signal_descriptor(int fd)
{
    for (size_t i = 0; i < signal_descriptor_count; i++)
        if (signal_descriptors[i].fd == fd)
            return &signal_descriptors[i];
    return NULL;
}

bool descriptors_read(const HostCall *call, long *result)
{
    const SignalDescriptor *source =
        call->number == SYS_read ? find_signal_descriptor(call_int(call, 0)) : NULL;
    struct signalfd_siginfo *into = call_pointer(call, 1);
    size_t room = call->args[2] / sizeof *into, count = 0;
    siginfo_t info;

    for (; source && count < room && signals_take(source->signals, &info); count++)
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

static long make_signal_descriptor(const HostCall *call)
{
    long fd = call_int(call, 0);
    SignalDescriptor *descriptor = find_signal_descriptor((int)fd);

    if (fd == -1 && signal_descriptor_count == MOST_SIGNAL_DESCRIPTORS)
        return -EMFILE;
    if (fd == -1 && (fd = HOST_CALL(eventfd2, 0, call->args[3])) >= 0)
        descriptor = &signal_descriptors[signal_descriptor_count++];
    if (!descriptor)
        return fd < -1 ? fd : -EINVAL;
    *descriptor = (SignalDescriptor){(int)fd, *(uint64_t *)call->args[1]};
    return fd;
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

static void forget(unsigned first, unsigned last)
{
    for (BoardTimer *timer = board->timers; timer < board->timers + board->status.timers; timer++)
        if (timer->kind == TIMER_DESCRIPTOR && timer->signal.process == self->process &&
            (unsigned)timer->id - first <= last - first)
            timer->kind = TIMER_FREE;
    for (size_t i = signal_descriptor_count; i-- > 0;)
        if ((unsigned)signal_descriptors[i].fd - first <= last - first)
            signal_descriptors[i] = signal_descriptors[--signal_descriptor_count];
}

static long close_descriptors(const HostCall *call)
{
    long result = farm_host_call(call);

    if (call->number == SYS_close)
        forget(call_int(call, 0), call_int(call, 0));
    else if (call->number == SYS_dup3 && result >= 0)
        forget(call_int(call, 1), call_int(call, 1));
    else if (result == 0 && !(call_int(call, 2) & CLOSE_RANGE_CLOEXEC))
        forget(call_int(call, 0), call_int(call, 1));
    return result;
}

const CallRow descriptor_calls[] = {
    {SYS_signalfd4, make_signal_descriptor},
    {SYS_timerfd_create, make_timer_descriptor},
    {SYS_timerfd_settime, set_timer_descriptor},
    {SYS_close, close_descriptors},
    {SYS_close_range, close_descriptors},
    {SYS_dup3, close_descriptors},
    {0},
};
