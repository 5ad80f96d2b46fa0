/* Deadlines, and timers of every kind. Any process fires them, whoever owns them. */
#include "workers/plugin/kernel/calls.h"

#include <sys/time.h>

// NOLINTBEGIN(bugprone-macro-parentheses)
#define each_timer(timer)                                                                          \
    for (BoardTimer *timer = board->timers; timer < board->timers + board->status.timers; timer++) \
        if (timer->kind != TIMER_FREE)
// NOLINTEND(bugprone-macro-parentheses)

/* A processor-time timer is looked at no more often, so that a sleeping process costs little. */
#define CPU_TIMER_STEP MILLISECOND

int64_t timers_soonest(void)
{
    int64_t soonest = NEVER;

    each_thread (thread)
        if (thread->state == THREAD_WAITING)
            soonest = LESSER(soonest, thread->deadline);
    each_timer (timer)
        soonest = LESSER(soonest, timer->deadline);
    return board->status.soonest = soonest;
}

static int64_t timer_now(const BoardTimer *timer)
{
    return timer->counts_cpu ? board->processes[timer->signal.process].cpu_time : clock_now();
}

static void set_due(BoardTimer *timer, int64_t due)
{
    timer->due = due;
    timer->deadline = due != NEVER && timer->counts_cpu
                          ? clock_now() + GREATER(due - timer_now(timer), CPU_TIMER_STEP)
                          : due;
    board->status.soonest = LESSER(board->status.soonest, timer->deadline);
}

static void fire(BoardTimer *timer)
{
    int64_t late = timer_now(timer) - timer->due;
    if (late < 0) {
        set_due(timer, timer->due);
        return;
    }
    int64_t count = timer->interval ? 1 + late / timer->interval : 1;
    set_due(timer, timer->interval ? timer->due + count * timer->interval : NEVER);
    if (timer->kind == TIMER_DESCRIPTOR) {
        timer->expirations += count;
        threads_wake_io();
    } else if (timer->signal.number) {
        timer->expirations = count - 1;
        signals_send(timer->signal);
    }
}

void timers_expire(void)
{
    if (clock_now() < board->status.soonest || clock_now() < timers_soonest())
        return;
    if (board->status.held)
        holds_mark_overtaken();
    each_thread (thread)
        if (thread->state == THREAD_WAITING && thread->deadline <= clock_now())
            threads_rouse(thread);
    each_timer (timer)
        if (timer->deadline <= clock_now())
            fire(timer);
    timers_soonest();
}

/* A threaded test often sets an alarm that only kills it. That would end a deadlock with no core.
 */
static bool is_watchdog(const BoardTimer *timer)
{
    const BoardProcess *first = board->processes;
    int threads = 0;

    each_thread (thread) {
        if (threads_process(thread) != first)
            continue;
        threads++;
        if ((thread->blocked & signal_bit(SIGALRM)) || thread->wait != WAIT_FUTEX)
            return false;
    }
    return timer->kind == TIMER_INTERVAL && timer->signal.process == 0 && threads > 1 &&
           !(first->handled & signal_bit(SIGALRM));
}

bool timers_can_wake(int64_t limit)
{
    each_thread (thread)
        if (thread->state == THREAD_WAITING && thread->deadline != NEVER)
            return true;
    each_timer (timer)
        if (timer->deadline < limit && !timer->counts_cpu && !is_watchdog(timer))
            return true;
    return false;
}

void timers_forget(const BoardProcess *owner, bool keep_interval)
{
    each_timer (timer)
        if (timer->signal.process == processes_index(owner) &&
            !(keep_interval && timer->kind == TIMER_INTERVAL))
            timer->kind = TIMER_FREE;
}

BoardTimer *timers_find(TimerKind kind, int id)
{
    each_timer (timer)
        if (timer->kind == kind && timer->id == id && timer->signal.process == self->process)
            return timer;
    return NULL;
}

/* NULL if there is no room. */
BoardTimer *timers_add(TimerKind kind, int id, int clock)
{
    for (BoardTimer *timer = board->timers; timer < board->timers + MAX_TIMERS; timer++) {
        if (timer->kind != TIMER_FREE)
            continue;
        board->status.timers = GREATER(board->status.timers, timer - board->timers + 1);
        *timer = (BoardTimer){kind,
                              id,
                              clock,
                              clock_counts_cpu(clock),
                              NEVER,
                              NEVER,
                              .signal.process = self->process};
        return timer;
    }
    return NULL;
}

/* NEW and OLD may be NULL. */
long timers_set(BoardTimer *timer, bool absolute, const struct itimerspec *new,
                struct itimerspec *old)
{
    if (!timer || (new && !(clock_is_valid(&new->it_value) && clock_is_valid(&new->it_interval))))
        return -EINVAL;
    int64_t left = timer->due == NEVER ? 0 : GREATER(timer->due - timer_now(timer), MICROSECOND);
    if (old)
        *old = (struct itimerspec){clock_timespec(timer->interval), clock_timespec(left)};
    if (!new)
        return 0;

    int64_t value = clock_nanoseconds(&new->it_value);
    timer->interval = clock_nanoseconds(&new->it_interval);
    timer->expirations = 0;
    set_due(timer, value == 0
                       ? NEVER
                       : timer_now(timer) + (value - (absolute ? clock_read(timer->clock) : 0)));
    return 0;
}

static long set_interval_timer(const HostCall *call)
{
    static const int signals[] = {
        [ITIMER_REAL] = SIGALRM, [ITIMER_VIRTUAL] = SIGVTALRM, [ITIMER_PROF] = SIGPROF};
    const struct itimerval *new = call_pointer(call, 1);
    struct itimerval *old = call_pointer(call, 2);
    struct itimerspec wanted = {0}, before = {0};
    int which = call_int(call, 0);

    if (which < 0 || which >= (int)COUNT_OF(signals))
        return -EINVAL;
    BoardTimer *timer =
        timers_find(TIMER_INTERVAL, which)
            ?: timers_add(TIMER_INTERVAL, which,
                          which == ITIMER_REAL ? CLOCK_MONOTONIC : CLOCK_PROCESS_CPUTIME_ID);
    if (!timer)
        return -EAGAIN;
    timer->signal.number = signals[which];
    timer->signal.code = SI_KERNEL;
    if (new) {
        TIMEVAL_TO_TIMESPEC(&new->it_value, &wanted.it_value);
        TIMEVAL_TO_TIMESPEC(&new->it_interval, &wanted.it_interval);
    }
    long result = timers_set(timer, false, new ? &wanted : NULL, &before);
    if (old) {
        TIMESPEC_TO_TIMEVAL(&old->it_value, &before.it_value);
        TIMESPEC_TO_TIMEVAL(&old->it_interval, &before.it_interval);
    }
    return result;
}

static long create_timer(const HostCall *call)
{
    const struct sigevent *event = call_pointer(call, 1);
    int id = 0;

    if (clock_read(call_int(call, 0)) < 0)
        return -EINVAL;
    while (timers_find(TIMER_POSIX, id))
        id++;
    BoardTimer *timer = timers_add(TIMER_POSIX, id, call_int(call, 0));
    if (!timer)
        return -EAGAIN;
    timer->signal.code = SI_TIMER;
    timer->signal.sender = id;
    timer->signal.number = !event                              ? SIGALRM
                           : event->sigev_notify == SIGEV_NONE ? 0
                                                               : event->sigev_signo;
    timer->signal.value = event ? (uintptr_t)event->sigev_value.sival_ptr : (uintptr_t)id;
    timer->signal.tid = event && event->sigev_notify == SIGEV_THREAD_ID ? event->_sigev_un._tid : 0;
    *(timer_t *)call->args[2] = (timer_t)(intptr_t)id;
    return 0;
}

static long use_timer(const HostCall *call)
{
    BoardTimer *timer = timers_find(TIMER_POSIX, call_int(call, 0));

    if (!timer || call->number == SYS_timer_settime)
        return timers_set(timer, call_int(call, 1) & TIMER_ABSTIME, call_pointer(call, 2),
                          call_pointer(call, 3));
    if (call->number == SYS_timer_getoverrun)
        return (long)LESSER(timer->expirations, INT_MAX);
    timer->kind = TIMER_FREE;
    return 0;
}

const CallRow timer_calls[] = {
    {SYS_setitimer, set_interval_timer}, {SYS_timer_create, create_timer},
    {SYS_timer_settime, use_timer},      {SYS_timer_getoverrun, use_timer},
    {SYS_timer_delete, use_timer},       {0},
};
