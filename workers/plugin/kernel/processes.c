/* Processes: their ids, their starts and ends, and waiting for them. Each is a real process of the
 * host's, but the guest never learns that one's pid. */
#include "workers/plugin/kernel/calls.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    LOWEST_PID = 4000000, /* Above the host's, so that a pid in the output is not taken for one. */
    FIRST_PIDS = 20000,   /* The first process's is one of these, by the seed. */
    CANNOT_EXECUTE = 127,
    BY_PIDFD = 3, /* For waitid(). */
};

static BoardProcess *add_process(int pid)
{
    for (BoardProcess *fresh = board->processes; fresh < board->processes + MAX_PROCESSES;
         fresh++) {
        if (fresh->state != PROCESS_FREE)
            continue;
        board->status.processes =
            GREATER(board->status.processes, (uint32_t)processes_index(fresh) + 1);
        *fresh = (BoardProcess){PROCESS_ALIVE, getpid(), pid, pid, pid, .parent = NOBODY};
        return fresh;
    }
    scheduler_conclude(VERDICT_TOO_MANY_THREADS);
}

static BoardThread *start_run(void)
{
    board->status.soonest = NEVER;
    board->status.last_pid = LOWEST_PID + (int32_t)(random_mix(board->order.seed) % FIRST_PIDS);
    io_start();
    BoardProcess *first = add_process(threads_new_id());
    rights_start(first);
    if (board->order.unconfined)
        plugin_inexact(
            "its worker has no user namespaces, so its files' paths differ between runs");
    return threads_add(first, first->pid);
}

/* The thread that called execve() has kept the turn, and is the only one left. */
static BoardThread *continue_after_exec(void)
{
    BoardThread *caller = &board->threads[board->status.running];
    BoardProcess *owner = threads_process(caller);

    each_thread (thread)
        if (thread != caller && threads_process(thread) == owner)
            threads_remove(thread);
    caller->tid = owner->pid;
    owner->executing = false;
    timers_forget(owner, true);
    threads_wake_io();
    return caller;
}

void processes_attach(GuestCpu *cpu)
{
    contexts_adopt(board->status.processes ? continue_after_exec() : start_run(), cpu);
    if (process->host_pid != getpid()) {
        errno = ESRCH;
        plugin_fail("a process was started behind the emulator's back");
    }
    farm_signal_set_mask(self->blocked);
    *self->name = '\0';
    for (int signal = 1; signal < NSIG; signal++)
        signals_note_action(signal);
    scheduler_start_turn();
}

/* The child must not write to the board until it has the turn. */
static long fork_process(const HostCall *call)
{
    (void)call;
    BoardProcess *child = add_process(threads_new_id());
    BoardThread *thread = threads_add(child, child->pid);

    child->group = process->group;
    child->session = process->session;
    child->parent = processes_index(process);
    child->ignored = process->ignored;
    child->handled = process->handled;
    child->disowns_children = process->disowns_children;
    memcpy(child->limits, process->limits, sizeof child->limits);
    int host_pid = fork();
    if (host_pid == 0) {
        contexts_adopt(thread, local->cpu);
        return 0;
    }
    if (host_pid > 0) {
        child->host_pid = host_pid;
        return child->pid;
    }
    long result = -errno;
    threads_remove(thread);
    child->state = PROCESS_FREE;
    plugin_inexact("the host refused it a process");
    return result;
}

void processes_begin_child(void)
{
    if (contexts_await_turn())
        scheduler_start_turn();
    else
        scheduler_switch();
}

static long execute(const HostCall *call)
{
    self->blocked = farm_signal_mask();
    process->executing = true;
    long result = farm_host_call(call);
    process->executing = false;
    return result;
}

static int child_code(int status)
{
    if (WIFCONTINUED(status))
        return CLD_CONTINUED;
    if (WIFSTOPPED(status))
        return CLD_STOPPED;
    return WIFEXITED(status) ? CLD_EXITED : CLD_KILLED;
}

static int child_value(int status)
{
    if (WIFCONTINUED(status))
        return SIGCONT;
    return WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status);
}

void processes_report(BoardProcess *child, int status)
{
    BoardProcess *parent = child->parent == NOBODY ? NULL : &board->processes[child->parent];

    child->status = status;
    child->has_news = true;
    if (child->state == PROCESS_ZOMBIE && (!parent || parent->disowns_children))
        child->state = PROCESS_FREE;
    if (!parent)
        return;
    each_thread (thread)
        if (threads_process(thread) == parent && thread->wait == WAIT_CHILD)
            threads_wake(thread);
    signals_send((BoardSignal){child->parent, .number = SIGCHLD, .code = child_code(status),
                               .sender = child->pid, .user = GUEST_USER,
                               .value = child_value(status)});
}

static void bury(BoardProcess *dead, int status)
{
    each_thread (thread)
        if (threads_process(thread) == dead)
            threads_remove(thread);
    each_process (child) {
        if (child->parent != processes_index(dead))
            continue;
        child->parent = NOBODY;
        if (child->state == PROCESS_ZOMBIE)
            child->state = PROCESS_FREE;
    }
    timers_forget(dead, false);
    signals_forget(dead);
    dead->state = PROCESS_ZOMBIE;
    processes_report(dead, status);
    threads_wake_io();
}

/* The run ends with its first process, so that one keeps the turn. */
void processes_end(int status)
{
    if (board->status.turn != processes_index(process) || board->status.verdict)
        return;
    scheduler_hash(status);
    if (process == board->processes)
        return;
    const BoardProcess *heir = &board->processes[process->parent == NOBODY ? 0 : process->parent];
    board->status.dying = process->host_pid;
    bury(process, status);
    contexts_pass_turn(heir, NOBODY);
}

void processes_vanished(BoardProcess *dead)
{
    if (dead == board->processes)
        scheduler_conclude(board->status.verdict);
    if (!dead->executing)
        plugin_inexact("one of its processes was killed from outside");
    if (dead->state != PROCESS_FREE && dead->state != PROCESS_ZOMBIE)
        bury(dead, dead->executing ? W_EXITCODE(CANNOT_EXECUTE, 0) : SIGKILL);
}

BoardProcess *processes_find(int id)
{
    if (id == 0)
        return process;
    each_process (other)
        if (other->pid == id)
            return other;
    const BoardThread *thread = threads_find(id);
    return thread ? threads_process(thread) : NULL;
}

int processes_guest_pid(int host_pid)
{
    each_process (other)
        if (other->host_pid == host_pid)
            return other->pid;
    return 0;
}

static bool has_wanted_news(const BoardProcess *child, int options)
{
    int needed = child->state == PROCESS_ZOMBIE ? WEXITED
                 : WIFCONTINUED(child->status)  ? WCONTINUED
                                                : WSTOPPED;
    return child->has_news && (options & needed);
}

static void collect(BoardProcess *child)
{
    child->has_news = false;
    if (child->state != PROCESS_ZOMBIE)
        return;
    if (child->adopted)
        farm_process_ended(child->host_pid, child->status);
    else
        HOST_CALL(wait4, child->host_pid, (long)&(int){0});
    process->children_cpu_time += child->cpu_time + child->children_cpu_time;
    child->state = PROCESS_FREE;
}

/* PID is as for waitpid(), and OPTIONS as for waitid(). Gives the child's pid, and its status and
 * time. */
static long await_child(int pid, int options, BoardProcess *found)
{
    int group = pid == 0 ? process->group : -pid;

    for (;;) {
        bool any = false;
        each_process (child) {
            if (child->parent != processes_index(process) ||
                (pid > 0 ? child->pid != pid : pid != -1 && child->group != group))
                continue;
            any = true;
            if (!has_wanted_news(child, options))
                continue;
            if (!(options & WNOWAIT))
                collect(child);
            found->pid = child->pid;
            found->status = child->status;
            found->cpu_time = child->cpu_time;
            return child->pid;
        }
        if (!any || (options & WNOHANG))
            return any ? 0 : -ECHILD;
        long result = scheduler_wait(WAIT_CHILD, NEVER);
        if (result < 0)
            return result;
    }
}

static long wait_for_status(const HostCall *call)
{
    BoardProcess child = {0};
    long result = await_child(call_int(call, 0), call_int(call, 2) | WEXITED, &child);

    if (result > 0 && call->args[1])
        *(int *)call->args[1] = child.status;
    if (call->args[3])
        clock_fill_usage(call_pointer(call, 3), child.cpu_time);
    return result;
}

static long wait_for_info(const HostCall *call)
{
    int type = call_int(call, 0), id = call_int(call, 1);
    siginfo_t *info = call_pointer(call, 2);
    BoardProcess child = {0};

    if (type == BY_PIDFD && !(id = descriptors_pid(id)))
        return -EBADF;
    int pid = type == P_ALL ? -1 : type == P_PGID ? -id : id;
    long result = await_child(pid, call_int(call, 3), &child);
    if (result >= 0 && info)
        *info = (siginfo_t){0};
    if (result > 0 && info) {
        *info = (siginfo_t){.si_signo = SIGCHLD, .si_code = child_code(child.status)};
        info->si_pid = child.pid;
        info->si_uid = GUEST_USER;
        info->si_status = child_value(child.status);
    }
    if (call->args[4])
        clock_fill_usage(call_pointer(call, 4), child.cpu_time);
    return LESSER(result, 0);
}

static long get_id(const HostCall *call)
{
    if (call->number == SYS_gettid)
        return self->tid;
    if (call->number == SYS_getpid)
        return process->pid;
    if (call->number == SYS_getppid)
        return process->parent == NOBODY ? 1 : board->processes[process->parent].pid;
    const BoardProcess *other = processes_find(call_int(call, 0));
    return !other ? -ESRCH : call->number == SYS_getsid ? other->session : other->group;
}

static long set_group(const HostCall *call)
{
    BoardProcess *other = processes_find(call_int(call, 0));

    if (call_int(call, 1) < 0)
        return -EINVAL;
    if (!other || (other != process && other->parent != processes_index(process)))
        return -ESRCH;
    if (other->session == other->pid)
        return -EPERM;
    other->group = call_int(call, 1) ?: other->pid;
    return 0;
}

static long start_session(const HostCall *call)
{
    if (process->group == process->pid)
        return -EPERM;
    farm_host_call(call); /* For the sake of terminals. */
    return process->group = process->session = process->pid;
}

/* Until a thread names itself, it has the process's name. */
static long control(const HostCall *call)
{
    if (call_int(call, 0) == PR_SET_NAME)
        snprintf(self->name, sizeof self->name, "%.15s", (const char *)call->args[1]);
    else if (call_int(call, 0) == PR_GET_NAME && *self->name)
        memcpy(call_pointer(call, 1), self->name, sizeof self->name);
    else
        return farm_host_call(call);
    return 0;
}

const CallRow process_calls[] = {
    {SYS_clone, fork_process},   {SYS_execve, execute},
    {SYS_execveat, execute},     {SYS_wait4, wait_for_status},
    {SYS_waitid, wait_for_info}, {SYS_gettid, get_id},
    {SYS_getpid, get_id},        {SYS_getppid, get_id},
    {SYS_getpgid, get_id},       {SYS_getsid, get_id},
    {SYS_setpgid, set_group},    {SYS_setsid, start_session},
    {SYS_prctl, control},        {0},
};
