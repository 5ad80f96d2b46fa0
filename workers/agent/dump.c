#include "workers/agent/dump.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/ptrace.h>
#include <sys/wait.h>

#include "images/data/qemu/notes.h"
#include "workers/agent/channel.h"
#include "workers/agent/view.h"

enum {
    STEPS_PER_SIGNAL = 3,
    STEPS_WITH_HOOKS = 100,
    STOP_TRIES = 500,
    STEP_WITHOUT_CALLS = 32, /* PTRACE_SYSEMU_SINGLESTEP, which 32-bit ARM lacks. */
};

/* Each of these dumps core unless the test has its own use for it. SIGABRT is last because it
 * gives no core under QEMU 10, and comes twice because CoreCLR survives the first. */
static const int signals[] = {SIGTRAP, SIGQUIT, SIGFPE, SIGILL, SIGBUS, SIGSEGV, SIGABRT, SIGABRT};

/* Higher for a likelier cause of the hang. A wrapper only waits for its child, and a helper such as
 * tee is one idle thread. So a busy or stopped process comes first, then the one with most threads,
 * then one with no children. */
static int hang_score(const Monitor *monitor, const Process *process)
{
    bool busy = false;
    bool leaf = true;
    for (size_t i = 0; i < monitor->task_count; i++)
        busy |= monitor->tasks[i].pid == process->pid && monitor_is_busy(&monitor->tasks[i]);
    for (size_t i = 0; i < monitor->process_count; i++)
        leaf &= monitor->processes[i].parent != process->pid || monitor->processes[i].state == 'Z';
    if (process->state == 'Z' && process->threads == 1)
        return -1;
    return (busy || process->state == 'T') << 24 | process->threads << 1 | leaf;
}

void dump_start(HangDump *dump, const Monitor *monitor, pid_t wanted)
{
    *dump = (HangDump){.pid = monitor->first, .started = time_now()};
    const Process *best = NULL;
    int most = -1;
    for (size_t i = 0; i < monitor->process_count; i++) {
        const Process *process = &monitor->processes[i];
        int score = process->pid == wanted ? INT_MAX : hang_score(monitor, process);
        if (score > most || (best && score == most && process->started < best->started)) {
            best = process;
            most = score;
            dump->pid = process->pid;
        }
    }
    for (size_t i = 0; dump->pid != wanted && i < monitor->task_count; i++)
        if (monitor->tasks[i].pid == dump->pid && monitor_is_busy(&monitor->tasks[i]))
            channel_send(MESSAGE_RUNNING, &(int32_t){monitor->tasks[i].tid}, sizeof(int32_t));
    dump->written = view_written(monitor->agent->view);
}

/* The signal of a traced thread's next stop; 0 if none comes. */
static int next_stop(pid_t tid)
{
    for (int tries = 0; tries < STOP_TRIES; tries++) {
        siginfo_t stop = {0};
        if (waitid(P_PID, (id_t)tid, &stop, WSTOPPED | __WALL | WNOHANG) < 0)
            return 0;
        if (stop.si_pid)
            return stop.si_status;
        usleep(10 * 1000);
    }
    return 0;
}

/* The kernel makes a trap fatal if it is blocked. So this blocks every signal in one thread of a
 * native process, and steps it, skipping the system call that it may be waiting in. */
static bool force_trap(pid_t pid)
{
    size_t count = 0;
    int *tids = proc_list(&count, "%d/task", pid);
    pid_t tid = count ? tids[count - 1] : pid; /* The main thread may have ended. */
    free(tids);
    if (ptrace(PTRACE_SEIZE, tid, 0, PTRACE_O_TRACESYSGOOD) < 0)
        return false;

    uint64_t all = UINT64_MAX;
    int stop = ptrace(PTRACE_INTERRUPT, tid, 0, 0) == 0 && next_stop(tid) &&
                       ptrace(PTRACE_SETSIGMASK, tid, sizeof all, &all) == 0 &&
                       ptrace((int)STEP_WITHOUT_CALLS, tid, 0, 0) == 0
                   ? next_stop(tid)
                   : 0;
    if (stop == (SIGTRAP | 0x80) && ptrace(PTRACE_SINGLESTEP, tid, 0, 0) == 0)
        stop = next_stop(tid);
    kill(pid, SIGCONT);
    return ptrace(PTRACE_DETACH, tid, 0, stop == SIGTRAP ? SIGTRAP : 0) == 0 && stop == SIGTRAP;
}

bool dump_continue(HangDump *dump, const Agent *agent)
{
    Process process;
    if (!proc_stat(dump->pid, 0, &process) || (process.state == 'Z' && process.threads == 1) ||
        time_now() - dump->started > LONGEST_DUMP)
        return false;

    if (agent->setup.hooks) {
        if (view_has_note(agent->view, NOTE_CORE, dump->pid))
            return true;
        sigqueue(dump->pid, HOOK_DUMP_SIGNAL, (union sigval){0});
        kill(dump->pid, SIGCONT);
        return dump->attempts++ < STEPS_WITH_HOOKS;
    }

    /* If the run's files are growing, the core is being written. */
    int64_t before = dump->written;
    dump->written = view_written(agent->view);
    if (dump->attempts > 0 && dump->written > before)
        return true;
    size_t turn = (size_t)dump->attempts / STEPS_PER_SIGNAL;
    if (turn >= COUNT(signals))
        return false;
    if (dump->attempts++ % STEPS_PER_SIGNAL == 0 &&
        (turn > 0 || agent_emulates(agent) || !force_trap(dump->pid))) {
        kill(dump->pid, signals[turn]);
        kill(dump->pid, SIGCONT);
    }
    return true;
}
