/* Waiting for any of several descriptors. The host is asked with no timeout, again and again. */
#include "workers/plugin/kernel/calls.h"

#include <sys/select.h>

enum {
    SELECT_SETS = 3
};

static const struct timespec at_once;

/* select() overwrites its sets, so each try starts from a copy. */
static long try_once(const HostCall *gentle)
{
    fd_set before[SELECT_SETS];
    bool selects = gentle->number == SYS_pselect6;

    for (int i = 0; selects && i < SELECT_SETS; i++)
        if (gentle->args[1 + i])
            before[i] = *(fd_set *)gentle->args[1 + i];
    descriptors_refresh();
    long result = farm_host_call(gentle);
    for (int i = 0; selects && result == 0 && i < SELECT_SETS; i++)
        if (gentle->args[1 + i])
            *(fd_set *)gentle->args[1 + i] = before[i];
    return result;
}

/* MASK, if there is one, is the signal mask meanwhile. */
static long await_any(const HostCall *gentle, bool has_descriptors, int64_t deadline,
                      const uint64_t *mask)
{
    long result = 0;

    while (result == 0 && (result = try_once(gentle)) == 0)
        result = scheduler_wait_masked(has_descriptors ? WAIT_IO : WAIT_TIME, deadline,
                                       mask ? *mask : farm_signal_mask());
    return never_restart(result);
}

/* These two also say how much of the TIMEOUT is left. */
static long await_for(const HostCall *gentle, bool has_descriptors, struct timespec *timeout,
                      const uint64_t *mask)
{
    int64_t deadline = clock_after(timeout);

    if (!clock_is_valid(timeout))
        return -EINVAL;
    long result = await_any(gentle, has_descriptors, deadline, mask);
    if (timeout)
        *timeout = clock_timespec(GREATER(deadline - clock_now(), 0));
    return result == -ETIMEDOUT ? farm_host_call(gentle) : result;
}

static long poll_list(const HostCall *call)
{
    HostCall gentle = {SYS_ppoll, {call->args[0], call->args[1], (long)&at_once}};
    return await_for(&gentle, call_int(call, 1) > 0, call_pointer(call, 2), call_pointer(call, 3));
}

static long select_sets(const HostCall *call)
{
    const uint64_t *const *mask = call_pointer(call, 5);
    HostCall gentle = *call;

    gentle.args[4] = (long)&at_once;
    gentle.args[5] = 0;
    return await_for(&gentle, call_int(call, 0) > 0, call_pointer(call, 4), mask ? *mask : NULL);
}

static long await_events(const HostCall *call)
{
    HostCall gentle = {SYS_epoll_pwait, {call->args[0], call->args[1], call->args[2]}};
    int timeout = call_int(call, 3);
    long result =
        await_any(&gentle, true, timeout < 0 ? NEVER : clock_now() + timeout * MILLISECOND,
                  call_pointer(call, 4));
    return result == -ETIMEDOUT ? 0 : result;
}

static long change_epoll(const HostCall *call)
{
    board->status.uses_epoll = true;
    return farm_host_call(call);
}

const CallRow poll_calls[] = {
    {SYS_epoll_ctl, change_epoll},
    {SYS_ppoll, poll_list},
    {SYS_pselect6, select_sets},
    {SYS_epoll_pwait, await_events},
    {0},
};
