/* The guest's clocks, and sleeping by them. */
#include "workers/plugin/kernel/calls.h"

#include <sys/resource.h>
#include <sys/time.h>
#include <sys/times.h>

#define LEAST_UPTIME (1000 * SECOND)
#define TICK (10 * MILLISECOND)
/* Far enough for any timeout, and near enough that sums do not overflow. */
#define FURTHEST (NEVER / 2)

enum {
    DEFAULT_DATE = 1800000000,
    /* A negative id is the processor time of a thread or a process: its id, inverted, above these.
     */
    CPU_CLOCK_BITS = 3,
    CPU_CLOCK_OF_THREAD = 4,
};

/* Runs do not all start on the second. */
static int64_t phase(void)
{
    return (int64_t)(plugin_salt() % (60 * SECOND));
}

int64_t clock_counter(void)
{
    return LEAST_UPTIME + phase() + clock_now() + scheduler_time_running();
}

bool clock_counts_cpu(int clock)
{
    return clock < 0 || clock == CLOCK_PROCESS_CPUTIME_ID || clock == CLOCK_THREAD_CPUTIME_ID;
}

static int64_t read_cpu_clock(int clock)
{
    int id = ~(clock >> CPU_CLOCK_BITS);

    if (clock & CPU_CLOCK_OF_THREAD) {
        const BoardThread *thread = id ? threads_find(id) : self;
        return thread ? thread->cpu_time : -1;
    }
    const BoardProcess *other = processes_find(id);
    return other ? other->cpu_time : -1;
}

int64_t clock_read(int clock)
{
    switch (clock) {
    case CLOCK_REALTIME:
    case CLOCK_REALTIME_COARSE:
    case CLOCK_REALTIME_ALARM:
    case CLOCK_TAI:
        return (board->plan.date ?: DEFAULT_DATE) * SECOND + phase() + clock_now();
    case CLOCK_MONOTONIC:
    case CLOCK_MONOTONIC_COARSE:
    case CLOCK_MONOTONIC_RAW:
    case CLOCK_BOOTTIME:
    case CLOCK_BOOTTIME_ALARM:
        return LEAST_UPTIME + phase() + clock_now();
    case CLOCK_PROCESS_CPUTIME_ID:
        return process->cpu_time;
    case CLOCK_THREAD_CPUTIME_ID:
        return self->cpu_time;
    default:
        return clock < 0 ? read_cpu_clock(clock) : -1;
    }
}

int64_t clock_nanoseconds(const struct timespec *time)
{
    return time->tv_sec >= FURTHEST / SECOND ? FURTHEST : time->tv_sec * SECOND + time->tv_nsec;
}

struct timespec clock_timespec(int64_t nanoseconds)
{
    /* A file's time may be before 1970, and only the seconds may be negative. */
    int64_t seconds = nanoseconds / SECOND - (nanoseconds % SECOND < 0);
    return (struct timespec){seconds, nanoseconds - seconds * SECOND};
}

bool clock_is_valid(const struct timespec *time)
{
    return !time || (time->tv_sec >= 0 && time->tv_nsec >= 0 && time->tv_nsec < SECOND);
}

int64_t clock_after(const struct timespec *interval)
{
    return interval ? clock_now() + clock_nanoseconds(interval) : NEVER;
}

int64_t clock_at(int clock, const struct timespec *time)
{
    return time ? clock_now() + (clock_nanoseconds(time) - clock_read(clock)) : NEVER;
}

static struct timeval timeval_of(int64_t nanoseconds)
{
    return (struct timeval){nanoseconds / SECOND, nanoseconds % SECOND / MICROSECOND};
}

static long get_time(const HostCall *call)
{
    int64_t now = clock_read(call_int(call, 0));
    struct timespec *into = call_pointer(call, 1);

    if (now < 0)
        return -EINVAL;
    if (into)
        *into = clock_timespec(call->number == SYS_clock_getres ? 1 : now);
    return 0;
}

static long get_time_of_day(const HostCall *call)
{
    if (call->args[0])
        *(struct timeval *)call->args[0] = timeval_of(clock_read(CLOCK_REALTIME));
    if (call->args[1])
        *(struct timezone *)call->args[1] = (struct timezone){0};
    return 0;
}

static long get_times(const HostCall *call)
{
    *(struct tms *)call->args[0] = (struct tms){.tms_utime = process->cpu_time / TICK,
                                                .tms_cutime = process->children_cpu_time / TICK};
    return clock_read(CLOCK_MONOTONIC) / TICK;
}

void clock_fill_usage(struct rusage *usage, int64_t cpu_time)
{
    *usage = (struct rusage){.ru_utime = timeval_of(cpu_time), .ru_maxrss = GUEST_RESIDENT_KIB};
}

static long get_usage(const HostCall *call)
{
    int who = call_int(call, 0);

    if (who != RUSAGE_SELF && who != RUSAGE_THREAD && who != RUSAGE_CHILDREN)
        return -EINVAL;
    clock_fill_usage(call_pointer(call, 1), who == RUSAGE_SELF     ? process->cpu_time
                                            : who == RUSAGE_THREAD ? self->cpu_time
                                                                   : process->children_cpu_time);
    return 0;
}

static long sleep_until(int64_t deadline, struct timespec *left)
{
    if (deadline <= clock_now())
        scheduler_yield();
    if (scheduler_wait(WAIT_TIME, deadline) == -ETIMEDOUT)
        return 0;
    if (left)
        *left = clock_timespec(GREATER(deadline - clock_now(), 0));
    return -EINTR;
}

static long sleep_for(const HostCall *call)
{
    const struct timespec *interval = call_pointer(call, 0);
    return clock_is_valid(interval) ? sleep_until(clock_after(interval), call_pointer(call, 1))
                                    : -EINVAL;
}

static long sleep_by_clock(const HostCall *call)
{
    const struct timespec *time = call_pointer(call, 2);

    if (!clock_is_valid(time) || clock_read(call_int(call, 0)) < 0)
        return -EINVAL;
    return call_int(call, 1) & TIMER_ABSTIME
               ? sleep_until(clock_at(call_int(call, 0), time), NULL)
               : sleep_until(clock_after(time), call_pointer(call, 3));
}

const CallRow clock_calls[] = {
    {SYS_clock_gettime, get_time},
    {SYS_clock_getres, get_time},
    {SYS_gettimeofday, get_time_of_day},
    {SYS_times, get_times},
    {SYS_getrusage, get_usage},
    {SYS_nanosleep, sleep_for},
    {SYS_clock_nanosleep, sleep_by_clock},
    {0},
};
