/* Signals, from their sending to their delivery. Those that are pending wait in one queue on the
 * board. A thread takes its own as it is about to run guest code, or while it waits in a call. */
#include "workers/plugin/kernel/calls.h"

#include <string.h>
#include <sys/wait.h>

enum {
    FIRST_QUEUED_SIGNAL = 32, /* Below it, a signal that is pending already is not added again. */
    LAST_SIGNAL = 64,
};

static bool stops_by_default(int signal)
{
    return signal == SIGSTOP || signal == SIGTSTP || signal == SIGTTIN || signal == SIGTTOU;
}

static bool is_harmless(int signal)
{
    return signal == SIGCHLD || signal == SIGURG || signal == SIGWINCH || signal == SIGCONT;
}

bool signals_kills_by_default(int signal)
{
    return !is_harmless(signal) && !stops_by_default(signal);
}

void signals_note_action(int signal)
{
    if (signal < 1 || signal > LAST_SIGNAL)
        return;
    SignalAction action = farm_signal_action(signal);
    uint64_t bit = signal_bit(signal);

    process->ignored &= ~bit;
    process->handled &= ~bit;
    if (action == ACTION_IGNORE || (action == ACTION_DEFAULT && is_harmless(signal)))
        process->ignored |= bit;
    else if (action != ACTION_DEFAULT)
        process->handled |= bit;
    if (signal == SIGCHLD)
        process->disowns_children = action == ACTION_IGNORE;
}

static void remove_at(uint32_t index)
{
    memmove(&board->signals[index], &board->signals[index + 1],
            (--board->status.signals - index) * sizeof *board->signals);
}

void signals_forget(const BoardProcess *owner)
{
    for (uint32_t i = board->status.signals; i-- > 0;)
        if (board->signals[i].process == processes_index(owner))
            remove_at(i);
}

static bool accepts(const BoardThread *thread, int signal)
{
    return !((thread == self && thread->wait == WAIT_NONE && thread->state == THREAD_READY
                  ? farm_signal_mask()
                  : thread->blocked) &
             signal_bit(signal));
}

/* As Linux does, it prefers the main thread. But a fatal signal must not let its sender go on. */
static BoardThread *choose_taker(const BoardProcess *target, int signal)
{
    BoardThread *chosen = NULL;

    if (self && target == process && !(target->handled & signal_bit(signal)) &&
        accepts(self, signal))
        return self;
    each_thread (thread)
        if (threads_process(thread) == target && accepts(thread, signal) &&
            (!chosen || thread->tid == target->pid))
            chosen = thread;
    return chosen;
}

static bool is_pending(const BoardSignal *signal)
{
    for (const BoardSignal *other = board->signals; other < board->signals + board->status.signals;
         other++)
        if (other->process == signal->process && other->number == signal->number &&
            other->shared == signal->shared && (other->shared || other->tid == signal->tid) &&
            (signal->number < FIRST_QUEUED_SIGNAL ||
             (signal->code == SI_TIMER && other->code == SI_TIMER &&
              other->sender == signal->sender)))
            return true;
    return false;
}

/* True if the signal needs no thread to take it. */
static bool act_on_process(BoardProcess *target, int signal)
{
    if (signal == SIGKILL) {
        target->state = PROCESS_KILLED;
        each_thread (thread)
            if (threads_process(thread) == target)
                threads_rouse(thread);
        if (target == process && self && self->state == THREAD_READY)
            farm_signal_die(SIGKILL);
    } else if (signal == SIGCONT && target->state == PROCESS_STOPPED) {
        target->state = PROCESS_ALIVE;
        processes_report(target, __W_CONTINUED);
    } else if (signal == SIGSTOP && target->state == PROCESS_ALIVE) {
        target->state = PROCESS_STOPPED;
        processes_report(target, W_STOPCODE(signal));
    }
    return signal == SIGKILL || signal == SIGSTOP;
}

long signals_send(BoardSignal signal)
{
    BoardProcess *target = &board->processes[signal.process];

    if (signal.number < 0 || signal.number > LAST_SIGNAL)
        return -EINVAL;
    if (signal.number == 0 || target->state >= PROCESS_KILLED ||
        act_on_process(target, signal.number))
        return 0;
    signal.shared = signal.tid == 0;
    BoardThread *taker =
        signal.shared ? choose_taker(target, signal.number) : threads_find(signal.tid);
    bool accepted = taker && accepts(taker, signal.number);
    bool awaited = taker && (taker->awaited & signal_bit(signal.number));
    if ((accepted && !awaited && (target->ignored & signal_bit(signal.number))) ||
        is_pending(&signal))
        return 0;
    if (board->status.signals == MAX_SIGNALS)
        return -EAGAIN;

    signal.tid = taker ? taker->tid : signal.tid;
    board->signals[board->status.signals++] = signal;
    if (awaited)
        threads_wake(taker);
    else if (accepted)
        threads_rouse(taker);
    else
        threads_wake_io(); /* One may be reading a signal descriptor. */
    return 0;
}

static bool is_mine(const BoardSignal *signal)
{
    if (signal->process != self->process || signal->tid == self->tid || !signal->shared)
        return signal->process == self->process && signal->tid == self->tid;
    const BoardThread *taker = threads_find(signal->tid);
    return !taker || !accepts(taker, signal->number);
}

uint64_t signals_pending(void)
{
    uint64_t pending = 0;
    for (uint32_t i = 0; i < board->status.signals; i++)
        if (is_mine(&board->signals[i]))
            pending |= signal_bit(board->signals[i].number);
    return pending;
}

/* The lowest number first, and of those the earliest. */
bool signals_take(uint64_t wanted, siginfo_t *info)
{
    int number = __builtin_ffsll((long long)(signals_pending() & wanted));

    for (uint32_t i = 0; number && i < board->status.signals; i++) {
        const BoardSignal *signal = &board->signals[i];
        if (signal->number != number || !is_mine(signal))
            continue;
        *info = (siginfo_t){.si_signo = number, .si_code = signal->code};
        info->si_pid = signal->sender;
        info->si_uid = signal->user;
        info->si_value.sival_ptr = (void *)(uintptr_t)signal->value;
        remove_at(i);
        return true;
    }
    return false;
}

long signals_deliver(uint64_t blocked)
{
    siginfo_t info;

    while (board->status.signals && signals_take(~blocked & ~self->awaited, &info)) {
        signals_note_action(info.si_signo); /* QEMU resets a handler that is for one use. */
        SignalAction action = farm_signal_action(info.si_signo);
        if (process->ignored & signal_bit(info.si_signo))
            continue;
        if (action == ACTION_DEFAULT && stops_by_default(info.si_signo)) {
            act_on_process(process, SIGSTOP);
            scheduler_switch();
            continue;
        }
        stacks_note_handler();
        farm_signal_deliver(&info);
        return action == ACTION_HANDLE_AND_RESTART ? CALL_RESTARTS : -EINTR;
    }
    return 0;
}

/* INFO, if there is one, is what the guest passed to sigqueue(). */
static long send_to(const BoardProcess *target, int tid, int number, const siginfo_t *info)
{
    if (!target)
        return -ESRCH;
    BoardSignal signal = {processes_index(target), tid,
                          .number = number,        .code = tid ? SI_TKILL : SI_USER,
                          .sender = process->pid,  .user = GUEST_USER};
    if (info) {
        signal.code = LESSER(info->si_code, 0); /* QEMU would take a higher one for a real fault. */
        signal.sender = info->si_pid;
        signal.user = info->si_uid;
        signal.value = (uintptr_t)info->si_value.sival_ptr;
    }
    return signals_send(signal);
}

/* The caller's own process comes last, since the signal may end it. */
static long kill_processes(const HostCall *call)
{
    int pid = call_int(call, 0), number = call_int(call, 1);
    int group = pid == 0 ? process->group : -pid;
    long result = -ESRCH;

    if (pid > 0)
        return pid == 1 ? 0 : send_to(processes_find(pid), 0, number, NULL);
    each_process (other)
        if (other != process && (pid == -1 || other->group == group))
            result = send_to(other, 0, number, NULL);
    return process->group == group ? send_to(process, 0, number, NULL) : result;
}

static long send_to_thread(int pid, int tid, int number, const siginfo_t *info)
{
    const BoardThread *thread = threads_find(tid);

    if (tid <= 0)
        return -EINVAL;
    if (!thread || (pid && threads_process(thread)->pid != pid))
        return -ESRCH;
    return send_to(threads_process(thread), tid, number, info);
}

static long kill_one(const HostCall *call)
{
    int first = call_int(call, 0), second = call_int(call, 1);

    switch (call->number) {
    case SYS_tkill:
        return send_to_thread(0, first, second, NULL);
    case SYS_tgkill:
        return send_to_thread(first, second, call_int(call, 2), NULL);
    case SYS_rt_tgsigqueueinfo:
        return send_to_thread(first, second, call_int(call, 2), call_pointer(call, 3));
    case SYS_pidfd_send_signal:
        return descriptors_pid(first) ? send_to(processes_find(descriptors_pid(first)), 0, second,
                                                call_pointer(call, 2))
                                      : -EBADF;
    default:
        return send_to(processes_find(first), 0, second, call_pointer(call, 2));
    }
}

static long get_pending(const HostCall *call)
{
    sigemptyset(call_pointer(call, 0));
    *(uint64_t *)call->args[0] = signals_pending() & farm_signal_mask();
    return 0;
}

static long suspend(const HostCall *call)
{
    return never_restart(scheduler_wait_masked(WAIT_TIME, NEVER, *(uint64_t *)call->args[0]));
}

static long await_signal(const HostCall *call)
{
    const uint64_t wanted = *(uint64_t *)call->args[0];
    const struct timespec *timeout = call_pointer(call, 2);
    int64_t deadline = clock_after(timeout);
    siginfo_t info;

    if (!clock_is_valid(timeout))
        return -EINVAL;
    while (!signals_take(wanted, &info)) {
        self->awaited = wanted;
        long result = scheduler_wait_masked(WAIT_TIME, deadline, farm_signal_mask() & ~wanted);
        self->awaited = 0;
        if (result != 0)
            return result == -ETIMEDOUT ? -EAGAIN : -EINTR;
    }
    if (call->args[1])
        *(siginfo_t *)call->args[1] = info;
    return info.si_signo;
}

const CallRow signal_calls[] = {
    {SYS_kill, kill_processes},
    {SYS_tkill, kill_one},
    {SYS_tgkill, kill_one},
    {SYS_rt_sigqueueinfo, kill_one},
    {SYS_rt_tgsigqueueinfo, kill_one},
    {SYS_pidfd_send_signal, kill_one},
    {SYS_rt_sigpending, get_pending},
    {SYS_rt_sigsuspend, suspend},
    {SYS_rt_sigtimedwait, await_signal},
    {0},
};
