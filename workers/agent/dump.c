#include "workers/agent/dump.h"

#include <signal.h>

#include "images/data/qemu/notes.h"
#include "workers/agent/channel.h"
#include "workers/agent/view.h"

enum {
    STEPS_PER_SIGNAL = 3,
    STEPS_WITH_HOOKS = 100,
    LONGEST_DUMP = 120 * 1000 * 1000,
};

/* Each of these dumps core unless the test has its own use for it. SIGABRT is last because it
 * gives no core under QEMU 10, and comes twice because CoreCLR survives the first. */
static const int signals[] = {SIGTRAP, SIGQUIT, SIGFPE, SIGILL, SIGBUS, SIGSEGV, SIGABRT, SIGABRT};

/* A wrapper waits for its child, and a helper such as tee has one thread and is idle. */
static int interest(const Watch *watch, const Process *process)
{
    bool busy = false;
    bool leaf = true;
    for (size_t i = 0; i < watch->task_count; i++)
        busy |= watch->tasks[i].pid == process->pid && watch_is_busy(&watch->tasks[i]);
    for (size_t i = 0; i < watch->process_count; i++)
        leaf &= watch->processes[i].parent != process->pid || watch->processes[i].state == 'Z';
    if (process->state == 'Z' && process->threads == 1)
        return -1;
    return (busy || process->state == 'T') << 24 | process->threads << 1 | leaf;
}

void dump_start(Dump *dump, const Watch *watch)
{
    *dump = (Dump){.pid = watch->first, .started = time_now()};
    const Process *best = NULL;
    int most = -1;
    for (size_t i = 0; i < watch->process_count; i++) {
        const Process *process = &watch->processes[i];
        int score = interest(watch, process);
        if (score > most || (best && score == most && process->started < best->started)) {
            best = process;
            most = score;
            dump->pid = process->pid;
        }
    }
    for (size_t i = 0; i < watch->task_count; i++)
        if (watch->tasks[i].pid == dump->pid && watch_is_busy(&watch->tasks[i]))
            channel_send(MESSAGE_RUNNING, &(int32_t){watch->tasks[i].tid}, sizeof(int32_t));
    dump->written = view_written(watch->agent->view);
}

/* Tries first a signal that nothing stands in the way of, so that no handler runs. What
 * /proc shows of an emulator says nothing about its guest. */
static int next_signal(const Dump *dump, const Agent *agent)
{
    size_t turn = (size_t)dump->attempts / STEPS_PER_SIGNAL + agent_emulates(agent);
    if (turn > 0)
        return turn <= COUNT(signals) ? signals[turn - 1] : 0;

    ProcText status = proc_read("%d/status", dump->pid);
    uint64_t taken = proc_field(&status, "SigCgt:", 16) | proc_field(&status, "SigIgn:", 16) |
                     proc_field(&status, "SigBlk:", 16);
    for (size_t i = 0; i < COUNT(signals); i++)
        if (!(taken >> (signals[i] - 1) & 1))
            return signals[i];
    return signals[0];
}

bool dump_continue(Dump *dump, const Agent *agent)
{
    Process process;
    if (!proc_stat(dump->pid, dump->pid, &process) ||
        (process.state == 'Z' && process.threads == 1) || time_now() - dump->started > LONGEST_DUMP)
        return false;

    if (agent->setup.hooks) {
        if (view_has_note(agent->view, NOTE_CORE, dump->pid))
            return true;
        sigqueue(dump->pid, HOOK_DUMP_SIGNAL, (union sigval){0});
        kill(dump->pid, SIGCONT);
        return dump->attempts++ < STEPS_WITH_HOOKS;
    }

    /* A core shows as it grows. */
    int64_t before = dump->written;
    dump->written = view_written(agent->view);
    if (dump->attempts > 0 && dump->written > before)
        return true;
    int signal = next_signal(dump, agent);
    if (signal && dump->attempts++ % STEPS_PER_SIGNAL == 0) {
        kill(dump->pid, signal);
        kill(dump->pid, SIGCONT);
    }
    return signal != 0;
}
