/* System V objects and POSIX message queues. They are the host's, and are tried without blocking.
 * The host's ids depend on what earlier runs have made, so the guest's count the objects that this
 * run has named. */
#include "workers/plugin/kernel/calls.h"

#include <sys/msg.h>
#include <sys/sem.h>
#include <sys/shm.h>
#include <unistd.h>

enum {
    MOST_OPERATIONS = 500,
    NO_OBJECT = -1, /* The host refuses it as an id. */
};

static IpcKind kind_of(long number)
{
    if (number == SYS_shmget || number == SYS_shmctl)
        return IPC_SEGMENT;
    return number == SYS_semget || number == SYS_semctl || number == SYS_semtimedop ? IPC_SEMAPHORES
                                                                                    : IPC_QUEUE;
}

static int host_id(IpcKind kind, int id)
{
    return (uint32_t)id < board->status.ipc_objects && board->ipc_objects[id].kind == kind
               ? board->ipc_objects[id].host_id
               : NO_OBJECT;
}

int ipc_host_segment(int id)
{
    return host_id(IPC_SEGMENT, id);
}

/* For a call whose first argument is an object's id. */
static HostCall with_host_id(const HostCall *call)
{
    HostCall changed = *call;

    changed.args[0] = host_id(kind_of(call->number), call_int(call, 0));
    return changed;
}

static long get_object(const HostCall *call)
{
    const IpcKind kind = kind_of(call->number);

    board->status.no_snapshot = true;
    if (board->status.ipc_objects == MAX_IPC_OBJECTS)
        return -ENOSPC;
    long found = farm_host_call(call);
    if (found < 0)
        return found;
    for (int id = (int)board->status.ipc_objects; id-- > 0;)
        if (host_id(kind, id) == found)
            return id;
    board->ipc_objects[board->status.ipc_objects] = (BoardIpcObject){kind, (int32_t)found};
    return board->status.ipc_objects++;
}

/* Each time that the host has set is the run's start. */
static void disguise_times(time_t *first, time_t *second, time_t *third)
{
    const time_t start = (clock_read(CLOCK_REALTIME) - clock_now()) / SECOND;

    *first = *first ? start : 0;
    *second = *second ? start : 0;
    *third = *third ? start : 0;
}

/* Every kind's status starts with its permissions. */
static void disguise_status(IpcKind kind, void *status)
{
    struct ipc_perm *rights = status;
    struct shmid_ds *segment = status;
    struct semid_ds *semaphores = status;
    struct msqid_ds *queue = status;

    rights->uid = rights->gid = rights->cuid = rights->cgid = GUEST_USER;
    rights->__seq = 0;
    if (kind == IPC_SEGMENT) {
        disguise_times(&segment->shm_atime, &segment->shm_dtime, &segment->shm_ctime);
        segment->shm_cpid = processes_guest_pid(segment->shm_cpid);
        segment->shm_lpid = processes_guest_pid(segment->shm_lpid);
    } else if (kind == IPC_QUEUE) {
        disguise_times(&queue->msg_stime, &queue->msg_rtime, &queue->msg_ctime);
        queue->msg_lspid = processes_guest_pid(queue->msg_lspid);
        queue->msg_lrpid = processes_guest_pid(queue->msg_lrpid);
    } else {
        disguise_times(&semaphores->sem_otime, &semaphores->sem_ctime, &(time_t){0});
    }
}

static bool lists_objects(int command)
{
    return command == IPC_INFO || command == SHM_INFO || command == SHM_STAT ||
           command == SEM_INFO || command == SEM_STAT || command == MSG_INFO || command == MSG_STAT;
}

/* The commands that ask about a semaphore share their numbers with some that list other kinds. */
static long control_object(const HostCall *call)
{
    const IpcKind kind = kind_of(call->number);
    const int command_at = kind == IPC_SEMAPHORES ? 2 : 1, command = call_int(call, command_at);
    const bool asks_semaphore = kind == IPC_SEMAPHORES && command >= GETPID && command <= SETALL;
    struct ipc_perm *status = call_pointer(call, command_at + 1);
    const HostCall changed = with_host_id(call);

    if (!asks_semaphore && lists_objects(command)) {
        plugin_inexact("it lists System V objects, by the host's numbers");
        return farm_host_call(call);
    }
    if (command == IPC_SET) {
        status->uid = geteuid();
        status->gid = getegid();
    }
    long result = farm_host_call(&changed);
    if (command == IPC_SET) /* QEMU copies it back to the guest. */
        status->uid = status->gid = GUEST_USER;
    if (result == 0 && command == IPC_STAT)
        disguise_status(kind, status);
    return result > 0 && asks_semaphore && command == GETPID ? processes_guest_pid((int)result)
                                                             : result;
}

static long use_system_v_queue(const HostCall *call)
{
    bool sends = call->number == SYS_msgsnd;
    HostCall gentle = with_host_id(call);
    long *flags = &gentle.args[sends ? 3 : 4];

    if (*flags & IPC_NOWAIT)
        return farm_host_call(&gentle);
    *flags |= IPC_NOWAIT;
    return never_restart(io_retry(&gentle, sends ? -EAGAIN : -ENOMSG, NEVER));
}

static long use_semaphores(const HostCall *call)
{
    const struct sembuf *wanted = call_pointer(call, 1);
    struct sembuf operations[MOST_OPERATIONS];
    unsigned count = call_int(call, 2);
    HostCall gentle = with_host_id(call);
    bool blocks = false;

    for (unsigned i = 0; i < LESSER(count, MOST_OPERATIONS); i++) {
        blocks |= wanted[i].sem_op <= 0 && !(wanted[i].sem_flg & IPC_NOWAIT);
        operations[i] = wanted[i];
        operations[i].sem_flg |= IPC_NOWAIT;
    }
    if (!blocks || count > MOST_OPERATIONS)
        return farm_host_call(&gentle);
    gentle.args[1] = (long)operations;
    gentle.args[3] = 0;
    long result = io_retry(&gentle, -EAGAIN, clock_after(call_pointer(call, 3)));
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
    {SYS_shmget, get_object},
    {SYS_semget, get_object},
    {SYS_msgget, get_object},
    {SYS_shmctl, control_object},
    {SYS_semctl, control_object},
    {SYS_msgctl, control_object},
    {SYS_msgsnd, use_system_v_queue},
    {SYS_msgrcv, use_system_v_queue},
    {SYS_semtimedop, use_semaphores},
    {SYS_mq_timedsend, use_posix_queue},
    {SYS_mq_timedreceive, use_posix_queue},
    {0},
};
