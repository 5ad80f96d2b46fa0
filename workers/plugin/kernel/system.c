/* The machine as the guest's system calls describe it: its processors, memory and random bytes. */
#include "workers/plugin/kernel/calls.h"

#include <linux/membarrier.h>
#include <string.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include "workers/plugin/ordering.h"

static long get_affinity(const HostCall *call)
{
    unsigned long cpus = (1UL << GUEST_CPUS) - 1;

    if (!processes_find(call_int(call, 0)))
        return -ESRCH;
    if ((unsigned)call_int(call, 1) < sizeof cpus)
        return -EINVAL;
    memcpy(call_pointer(call, 2), &cpus, sizeof cpus);
    return sizeof cpus;
}

/* Threads run one at a time wherever they are pinned. But those that share a processor are never
 * reordered, and a thread that visits each processor in turn makes a barrier on all of them. */
static long set_affinity(const HostCall *call)
{
    BoardThread *thread = call_int(call, 0) ? threads_find(call_int(call, 0)) : self;
    unsigned cpus = call_int(call, 1) ? *(uint8_t *)call_pointer(call, 2) % (1 << GUEST_CPUS) : 0;

    if (thread)
        thread->only_cpu = __builtin_popcount(cpus) == 1 ? __builtin_ffs((int)cpus) : 0;
    ordering_flush();
    return processes_find(call_int(call, 0)) ? 0 : -ESRCH;
}

static long get_cpu(const HostCall *call)
{
    if (call->args[0])
        *(unsigned *)call->args[0] = self->only_cpu ? self->only_cpu - 1 : self->tid % GUEST_CPUS;
    if (call->args[1])
        *(unsigned *)call->args[1] = 0;
    return 0;
}

static long yield(const HostCall *call)
{
    (void)call;
    scheduler_yield();
    return 0;
}

static long get_random(const HostCall *call)
{
    long size = farm_host_call(call);
    plugin_random(call_pointer(call, 0), GREATER(size, 0));
    return size;
}

static long get_system_info(const HostCall *call)
{
    const unsigned long pages = GUEST_MEMORY_MIB * 256UL;

    *(struct sysinfo *)call->args[0] =
        (struct sysinfo){.uptime = clock_read(CLOCK_MONOTONIC) / SECOND,
                         .totalram = pages,
                         .freeram = pages - GUEST_RESIDENT_KIB / 4,
                         .procs = board->status.live,
                         .mem_unit = 4096};
    return 0;
}

/* With one thread at a time there is no other processor to interrupt. The commands are Linux 5.0's.
 */
static long make_barrier(const HostCall *call)
{
    const int known = 2 * MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED_SYNC_CORE - 1;

    if (call_int(call, 0) == MEMBARRIER_CMD_QUERY)
        return known;
    return call_int(call, 0) & ~known ? -EINVAL : 0;
}

/* Every page that is mapped is said to be in memory. */
static long get_residence(const HostCall *call)
{
    long result = farm_host_call(call);

    if (result == 0)
        memset(call_pointer(call, 2), 1, (call->args[1] + getpagesize() - 1) / getpagesize());
    return result;
}

static long read_host_clock(const HostCall *call)
{
    plugin_inexact("it reads the host's clock with adjtimex()");
    return farm_host_call(call);
}

/* Its flags are in a struct, and the C library falls back to openat(). */
static long refuse(const HostCall *call)
{
    (void)call;
    return -ENOSYS;
}

#ifdef SYS_getdents
static long list_in_host_order(const HostCall *call)
{
    plugin_inexact("it lists a folder with getdents(), in the host's order");
    return farm_host_call(call);
}
#endif

const CallRow system_calls[] = {
    {SYS_sched_getaffinity, get_affinity},
    {SYS_sched_setaffinity, set_affinity},
    {SYS_getcpu, get_cpu},
    {SYS_sched_yield, yield},
    {SYS_getrandom, get_random},
    {SYS_sysinfo, get_system_info},
    {SYS_membarrier, make_barrier},
    {SYS_mincore, get_residence},
    {SYS_clock_adjtime, read_host_clock},
    {SYS_openat2, refuse},
#ifdef SYS_getdents
    {SYS_getdents, list_in_host_order},
#endif
    {0},
};
