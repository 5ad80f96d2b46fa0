/* What the guest may do: its user, its resource limits and its priority. They are those of an
 * ordinary user on every worker, whoever started the farm, and how. */
#include "workers/plugin/kernel/calls.h"

#include <fcntl.h>
#include <sched.h>
#include <string.h>
#include <unistd.h>

enum {
    SAME_ID = -1, /* In a call that changes ids: leave this one. */
    NICEST = 19,
};

_Static_assert(COUNT_OF(board->processes->limits) == RLIMIT_NLIMITS, "one for each resource");

static struct rlimit first_limit(int resource)
{
    switch (resource) {
    case RLIMIT_STACK:
        return (struct rlimit){GUEST_STACK, RLIM_INFINITY};
    case RLIMIT_NOFILE:
        return (struct rlimit){16384, 65536};
    case RLIMIT_NPROC:
    case RLIMIT_SIGPENDING:
        return (struct rlimit){32768, 32768};
    case RLIMIT_MEMLOCK:
        return (struct rlimit){8 << 20, 8 << 20};
    case RLIMIT_MSGQUEUE:
        return (struct rlimit){819200, 819200};
    case RLIMIT_NICE:
    case RLIMIT_RTPRIO:
        return (struct rlimit){0, 0};
    default:
        return (struct rlimit){RLIM_INFINITY, RLIM_INFINITY};
    }
}

/* The host enforces a limit as far as its own allow. Limits on memory would hit the emulator. */
static void set_limit(BoardProcess *owner, int resource, struct rlimit limit)
{
    struct rlimit host;

    owner->limits[resource] = (BoardLimit){limit.rlim_cur, limit.rlim_max};
    if (resource == RLIMIT_AS || resource == RLIMIT_DATA || resource == RLIMIT_STACK ||
        prlimit(owner->host_pid, resource, NULL, &host) < 0)
        return;
    host.rlim_cur = LESSER(limit.rlim_cur, host.rlim_max);
    prlimit(owner->host_pid, resource, &host, NULL);
}

void rights_start(BoardProcess *first)
{
    for (int resource = 0; resource < RLIMIT_NLIMITS; resource++)
        set_limit(first, resource, first_limit(resource));
}

void rights_note_no_descriptors(void)
{
    struct rlimit host;

    if (getrlimit(RLIMIT_NOFILE, &host) == 0 && host.rlim_cur < process->limits[RLIMIT_NOFILE].soft)
        plugin_inexact("it opens more than the %lu files that the host allows", host.rlim_cur);
}

static long use_limit(const HostCall *call)
{
    BoardProcess *owner = processes_find(call_int(call, 0));
    int resource = call_int(call, 1);
    const struct rlimit *new = call_pointer(call, 2);
    struct rlimit *old = call_pointer(call, 3);

    if (!owner)
        return -ESRCH;
    if (resource < 0 || resource >= RLIMIT_NLIMITS || (new &&new->rlim_cur > new->rlim_max))
        return -EINVAL;
    const BoardLimit before = owner->limits[resource];
    if (new &&new->rlim_max > before.hard)
        return -EPERM;
    if (new)
        set_limit(owner, resource, *new);
    if (old)
        *old = (struct rlimit){before.soft, before.hard};
    return 0;
}

static bool are_own_ids(const HostCall *call, int first, int count)
{
    for (int i = first; i < first + count; i++)
        if (call_int(call, i) != SAME_ID && call_int(call, i) != GUEST_USER)
            return false;
    return true;
}

static long set_ids(const HostCall *call)
{
    int count = call->number == SYS_setuid || call->number == SYS_setgid       ? 1
                : call->number == SYS_setreuid || call->number == SYS_setregid ? 2
                                                                               : 3;
    return are_own_ids(call, 0, count) ? 0 : -EPERM;
}

/* The host still says whether there is such a file. */
static long set_owner(const HostCall *call)
{
    long result =
        HOST_CALL(fchownat, call->args[0], call->args[1], SAME_ID, SAME_ID, call->args[4]);
    return result < 0 || are_own_ids(call, 2, 2) ? result : -EPERM;
}

static BoardThread *thread_named(int id)
{
    return id ? threads_find(id) : self;
}

/* A thread keeps the priority and the policy that it is given, but they change no schedule. */
static long use_priority(const HostCall *call)
{
    BoardThread *thread = thread_named(call_int(call, 0) == PRIO_PROCESS ? call_int(call, 1) : 0);

    if (!thread)
        return -ESRCH;
    if (call->number == SYS_getpriority)
        return thread->nice;
    if (call_int(call, 2) < thread->nice)
        return -EACCES;
    thread->nice = (uint8_t)LESSER(call_int(call, 2), NICEST);
    return 0;
}

static long set_policy(BoardThread *thread, int policy, int priority)
{
    policy &= ~SCHED_RESET_ON_FORK;
    if (priority < sched_get_priority_min(policy) || priority > sched_get_priority_max(policy))
        return -EINVAL;
    if (policy != SCHED_OTHER && policy != SCHED_BATCH && policy != SCHED_IDLE)
        return -EPERM;
    thread->policy = (uint8_t)policy;
    return 0;
}

/* The start of the kernel's struct sched_attr. */
typedef struct {
    uint32_t size;
    uint32_t policy;
    uint64_t flags;
    int32_t nice;
    int32_t priority;
} SchedulingAttributes;

static long use_policy(const HostCall *call)
{
    BoardThread *thread = thread_named(call_int(call, 0));
    SchedulingAttributes *attributes = call_pointer(call, 1);

    if (!thread)
        return -ESRCH;
    switch (call->number) {
    case SYS_sched_getscheduler:
        return thread->policy;
    case SYS_sched_setscheduler:
        return set_policy(thread, call_int(call, 1), *(int *)call->args[2]);
    case SYS_sched_getparam:
        return *(int *)call->args[1] = 0;
    case SYS_sched_setparam:
        return set_policy(thread, thread->policy, *(int *)call->args[1]);
    case SYS_sched_setattr:
        return set_policy(thread, (int)attributes->policy, attributes->priority);
    default:
        if ((unsigned)call_int(call, 2) < sizeof *attributes)
            return -EINVAL;
        memset(attributes, 0, (unsigned)call_int(call, 2));
        *attributes =
            (SchedulingAttributes){call_int(call, 2), thread->policy, .nice = thread->nice};
        return 0;
    }
}

const CallRow rights_calls[] = {
    {SYS_prlimit64, use_limit},
    {SYS_setuid, set_ids},
    {SYS_setgid, set_ids},
    {SYS_setreuid, set_ids},
    {SYS_setregid, set_ids},
    {SYS_setresuid, set_ids},
    {SYS_setresgid, set_ids},
    {SYS_fchownat, set_owner},
    {SYS_getpriority, use_priority},
    {SYS_setpriority, use_priority},
    {SYS_sched_getscheduler, use_policy},
    {SYS_sched_setscheduler, use_policy},
    {SYS_sched_getparam, use_policy},
    {SYS_sched_setparam, use_policy},
    {SYS_sched_getattr, use_policy},
    {SYS_sched_setattr, use_policy},
    {0},
};
