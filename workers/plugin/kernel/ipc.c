/* Message queues and System V semaphores. They are the host's, and are tried without blocking. */
#include "workers/plugin/kernel/calls.h"

#include <sys/msg.h>
#include <sys/sem.h>

enum {
    MOST_OPERATIONS = 500
};

static long use_system_v_queue(const HostCall *call)
{
    bool sends = call->number == SYS_msgsnd;
    HostCall gentle = *call;
    long *flags = &gentle.args[sends ? 3 : 4];

    if (*flags & IPC_NOWAIT)
        return farm_host_call(call);
    *flags |= IPC_NOWAIT;
    return never_restart(io_retry(&gentle, sends ? -EAGAIN : -ENOMSG, NEVER));
}

static long use_semaphores(const HostCall *call)
{
    const struct sembuf *wanted = call_pointer(call, 1);
    struct sembuf operations[MOST_OPERATIONS];
    unsigned count = call_int(call, 2);
    bool blocks = false;

    for (unsigned i = 0; i < LESSER(count, MOST_OPERATIONS); i++) {
        blocks |= wanted[i].sem_op <= 0 && !(wanted[i].sem_flg & IPC_NOWAIT);
        operations[i] = wanted[i];
        operations[i].sem_flg |= IPC_NOWAIT;
    }
    if (!blocks || count > MOST_OPERATIONS)
        return farm_host_call(call);
    long result = io_retry(&(HostCall){SYS_semtimedop, {call->args[0], (long)operations, count}},
                           -EAGAIN, clock_after(call_pointer(call, 3)));
    return result == -ETIMEDOUT ? -EAGAIN : never_restart(result);
}

/* With a deadline that is long past, the host does not wait. */
static long use_posix_queue(const HostCall *call)
{
    static const struct timespec long_ago;
    HostCall gentle = *call;

    gentle.args[4] = (long)&long_ago;
    return io_retry(&gentle, -ETIMEDOUT, clock_at(CLOCK_REALTIME, call_pointer(call, 4)));
}

const CallRow ipc_calls[] = {
    {SYS_msgsnd, use_system_v_queue},       {SYS_msgrcv, use_system_v_queue},
    {SYS_semtimedop, use_semaphores},       {SYS_mq_timedsend, use_posix_queue},
    {SYS_mq_timedreceive, use_posix_queue}, {0},
};
