/* Signals in an exact run. The plugin keeps those that are pending, and hands each to QEMU's own
 * handler as if the host had sent it, so the host's signal mask need not follow the guest's. */
#include "guest.h"

#include "exact.h"
#include "notes.h"
#include "user/signal.h"

WRAP(sigprocmask);

static void (*take_host_signal)(int, siginfo_t *, void *);
/* The host or the sandbox sends these as a matter of course, and the plugin has its own of each. */
static sigset_t never_taken;

void signals_start(void)
{
    struct sigaction action;
    sigaction(SIGSEGV, NULL, &action);
    take_host_signal = action.sa_sigaction;
    sigemptyset(&never_taken);
    sigaddset(&never_taken, SIGCHLD);
    sigaddset(&never_taken, SIGPIPE);
    sigaddset(&never_taken, SIGCONT);
    __real_sigprocmask(SIG_SETMASK, &never_taken, NULL);
}

/* QEMU blocks everything, SIGSEGV too, only to keep guests' signals out of its own work. Any other
 * mask may be undoing what the host blocked for a handler. */
int __wrap_sigprocmask(int how, const sigset_t *set, sigset_t *old)
{
    if (!exact_running || !set || old)
        return __real_sigprocmask(how, set, old);
    return sigismember(set, SIGSEGV) ? 0 : __real_sigprocmask(SIG_SETMASK, &never_taken, NULL);
}

uint64_t farm_signal_mask(void)
{
    return ldq_he_p(&get_task_state(thread_cpu)->signal_mask);
}

void farm_signal_set_mask(uint64_t blocked)
{
    stq_he_p(&get_task_state(thread_cpu)->signal_mask, blocked);
}

int farm_signal_of_guest(int guest_signal)
{
    return target_to_host_signal(guest_signal);
}

bool signals_change_action(int guest_signal, const struct target_sigaction *action,
                           struct target_sigaction *old)
{
    TaskState *task = get_task_state(thread_cpu);
    int pending = task->signal_pending;

    task->signal_pending = 0; /* Or QEMU would refuse to answer until it had dealt with that. */
    int result = do_sigaction(guest_signal, action, old, 0);
    task->signal_pending = pending;
    return result == 0;
}

SignalAction farm_signal_action(int signal)
{
    struct target_sigaction action = {0};

    signals_change_action(host_to_target_signal(signal), NULL, &action);
    if (action._sa_handler == TARGET_SIG_DFL)
        return ACTION_DEFAULT;
    if (action._sa_handler == TARGET_SIG_IGN)
        return ACTION_IGNORE;
    return action.sa_flags & TARGET_SA_RESTART ? ACTION_HANDLE_AND_RESTART : ACTION_HANDLE;
}

static void note_own_signal(int signal)
{
    if (hook_is_ending_signal(signal))
        note_write(getenv(HOOK_NOTES), NOTE_KILLED, getpid(), "", 0);
}

void farm_signal_deliver(const siginfo_t *info)
{
    siginfo_t copy = *info;
    ucontext_t nowhere = {0};

    note_own_signal(info->si_signo);
    take_host_signal(copy.si_signo, &copy, &nowhere);
}

void farm_signal_die(int signal)
{
    note_own_signal(signal);
    for (;;) {
        force_sig(host_to_target_signal(signal));
        process_pending_signals(cpu_env(thread_cpu));
    }
}
