#include "workers/agent/run.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "workers/agent/confine.h"
#include "workers/agent/debug_relay.h"
#include "workers/agent/dump.h"
#include "workers/agent/snapshot.h"
#include "workers/agent/spawn.h"
#include "workers/agent/view.h"

enum {
    /* A sample that is this much overdue shows that the farm, or the whole host, was paused. */
    LONGEST_DELAY = 1000 * 1000
};

typedef struct {
    Agent *agent;
    Monitor monitor;
    HangDump dump;
    Tracer tracer;
    RunEnded ended;
    int listener; /* For the snapshot that it is to make, or -1. */
    int output;
    int64_t output_size;
    int64_t
        paused; /* Left out of the wall time, or the scheduler would count it as the test's cost. */
    bool first_ended;
    bool farm_gone;
} SupervisedRun;

static int64_t micros(struct timeval time)
{
    return (int64_t)time.tv_sec * 1000000 + time.tv_usec;
}

static void account(SupervisedRun *run, pid_t pid, int status, const struct rusage *usage)
{
    run->ended.cpu += micros(usage->ru_utime) + micros(usage->ru_stime);
    if ((int64_t)usage->ru_maxrss * 1024 > run->monitor.peak_memory)
        run->monitor.peak_memory = (int64_t)usage->ru_maxrss * 1024;
    if (pid == run->monitor.first && !run->first_ended) {
        run->first_ended = true;
        run->ended.status = status;
    }
}

/* False if the agent has no child left. */
static bool reap(SupervisedRun *run)
{
    struct signalfd_siginfo signal;
    while (read(run->agent->child_signals, &signal, sizeof signal) > 0)
        continue;

    struct rusage usage;
    int status = 0;
    pid_t pid = 0;
    while ((pid = wait4(-1, &status, WNOHANG | __WALL, &usage)) > 0) {
        /* A traced process is another's child, and counts in its parent's usage. */
        bool traced = tracer_take(&run->tracer, pid, status);
        bool is_child = !traced || (pid == run->monitor.first && !WIFSTOPPED(status));
        if (is_child && !agent_owns(run->agent, pid))
            account(run, pid, status, &usage);
    }
    return pid == 0;
}

/* False when there is no more output for now. Output during a dump is caused by our signals, so it
 * is dropped. */
static bool forward_output(SupervisedRun *run)
{
    char piece[65536];
    ssize_t got = run->output < 0 ? -1 : read(run->output, piece, sizeof piece);
    if (got == 0) {
        close(run->output);
        run->output = -1;
    }
    if (got <= 0 || run->dump.pid)
        return got > 0;

    channel_send(MESSAGE_OUTPUT, piece, (size_t)got);
    if (!run->agent->debugging)
        snapshot_add_output(run->agent, piece, (size_t)got);
    run->output_size += got;
    if (run->output_size > run->agent->setup.output && !run->ended.kill_reason)
        run->ended.kill_reason = KILL_OUTPUT;
    return true;
}

static void drain_output(void *run)
{
    while (forward_output(run))
        continue;
}

static void stop_listening(SupervisedRun *run)
{
    if (run->listener < 0)
        return;
    snapshot_stop_listening(run->agent, run->listener);
    run->listener = -1;
    if (run->agent->debugging)
        debug_relay_thin_snapshots(run->agent);
}

static void take_order(SupervisedRun *run)
{
    Message message;
    run->farm_gone = !channel_receive(&message);
    if (run->farm_gone)
        return;
    if (message.type == MESSAGE_DUMP && !run->dump.pid)
        dump_start(&run->dump, &run->monitor,
                   message.size == sizeof(int32_t) ? *(int32_t *)message.data : 0);
    if (message.type == MESSAGE_DEBUG) {
        stop_listening(run);
        run->listener = debug_relay_to_run(run->agent, &message);
    }
    if (message.type == MESSAGE_KILL)
        run->ended.kill_reason = KILL_DUMPED;
    free(message.data);
}

static void take_sample(SupervisedRun *run)
{
    run->ended.kill_reason = monitor_check_limits(&run->monitor);
    if (run->ended.kill_reason)
        return;
    if (!run->agent->debugging)
        snapshot_make_room(run->agent, run->agent->setup.memory - run->monitor.peak_memory);
    ProgressSample sample = monitor_sample(&run->monitor);
    /* If the farm is not reading, the sample is dropped: blocking here would leave the limits
     * unenforced. */
    if (poll(&(struct pollfd){CHANNEL_FD, POLLOUT, 0}, 1, 0) > 0)
        channel_send(MESSAGE_SAMPLE, &sample, sizeof sample);
}

static void supervise(SupervisedRun *run)
{
    int64_t next_sample = time_now() + SAMPLE_INTERVAL;
    while (!run->ended.kill_reason && !run->farm_gone && (run->dump.pid || !run->first_ended)) {
        struct pollfd waits[] = {
            {run->output, POLLIN, 0},   {run->agent->child_signals, POLLIN, 0},
            {CHANNEL_FD, POLLIN, 0},    {run->agent->exec_listener, POLLIN, 0},
            {run->listener, POLLIN, 0}, {debug_relay_socket(run->agent), POLLIN, 0}};
        int64_t left = next_sample - time_now();
        poll(waits, COUNT(waits), left > 0 ? (int)(left / 1000) + 1 : 0);
        if (waits[0].revents)
            forward_output(run);
        if (waits[1].revents)
            reap(run);
        if (waits[4].revents &&
            !snapshot_accept(run->agent, run->listener, run->output, drain_output, run))
            stop_listening(run);
        if (waits[5].revents)
            debug_relay_to_farm(run->agent);
        if (waits[2].revents && (run->dump.pid || !run->first_ended))
            take_order(run);
        if (waits[3].revents && !run->dump.pid)
            run->ended.kill_reason = KILL_EXEC;

        int64_t late = time_now() - next_sample;
        bool due = late >= 0;
        if (late > LONGEST_DELAY && !run->dump.pid)
            run->paused += late;
        if (run->dump.pid && (due || waits[1].revents || waits[2].revents)) {
            if (!dump_continue(&run->dump, run->agent))
                run->ended.kill_reason = KILL_DUMPED;
        } else if (due && !run->first_ended && !run->ended.kill_reason) {
            take_sample(run);
        }
        if (due)
            next_sample = time_now() + SAMPLE_INTERVAL;
    }
}

/* All are stopped first, so that none sees another die, or forks faster than they are killed.
 * False if there were none. */
static bool kill_processes(const SupervisedRun *run)
{
    size_t count = 0;
    Process *left = proc_descendants(run->agent, &count);
    if (count > 0 && run->agent->setup.confined) {
        kill(-1, SIGSTOP);
        free(left);
        left = proc_descendants(run->agent, &count);
    }
    for (size_t i = 0; i < count; i++)
        kill(left[i].pid, SIGSTOP);
    for (size_t i = 0; i < count; i++)
        kill(left[i].pid, SIGKILL);
    free(left);
    return count > 0;
}

static void end_processes(SupervisedRun *run)
{
    while (reap(run) && kill_processes(run))
        poll(&(struct pollfd){run->agent->child_signals, POLLIN, 0}, 1, 10);
}

/* Splits STRINGS into a command and an environment, by replacing the empty string after each with
 * NULL. */
static GuestCommand take_start(char **strings, const RunOrder *order, int output)
{
    char **env = strings + order->words + 1;
    strings[order->words] = NULL;
    env[order->variables] = NULL;
    return (GuestCommand){strings, env, output};
}

static void start(SupervisedRun *run, const Message *message)
{
    const RunOrder *order = (const RunOrder *)message->data;
    size_t count = 0;
    char **strings = channel_strings(message, sizeof *order, &count);
    int ends[2];
    must(pipe2(ends, O_CLOEXEC), "cannot make a pipe");
    fcntl(ends[0], F_SETFL, O_NONBLOCK);
    run->output = ends[0];

    confine_size_tcp_buffers(run->agent, order->exact);
    GuestCommand actual = take_start(strings, order, ends[1]);
    size_t printed = 0;
    uint64_t key = order->debug_key
                       ? debug_relay_start(run->agent, order->debug_key, order->snapshot)
                       : order->snapshot;
    run->monitor.first = snapshot_resume(run->agent, key, ends[1], &run->ended.cpu, &printed);
    run->output_size = (int64_t)printed;
    run->listener = run->monitor.first || order->debug_key ? -1 : snapshot_listen(run->agent, key);
    run->ended.resumed = run->monitor.first != 0;
    if (!run->ended.resumed)
        run->monitor.first = spawn_guest(run->agent, &actual, order->traced ? &run->tracer : NULL);
    close(ends[1]);
    free(strings);
}

bool run_serve(Agent *agent, const Message *order)
{
    snapshot_tidy_view(agent);
    int64_t started = time_now();
    SupervisedRun run = {.agent = agent, .monitor = {.agent = agent, .sampled_at = started}};
    start(&run, order);
    supervise(&run);
    run.ended.wall = (run.dump.pid ? run.dump.started : time_now()) - started - run.paused;
    stop_listening(&run);
    end_processes(&run);
    drain_output(&run);
    if (run.output >= 0)
        close(run.output);

    run.ended.pid = run.dump.pid ? run.dump.pid : run.monitor.first;
    run.ended.peak_memory = run.monitor.peak_memory;
    run.ended.changed = view_report(agent->view);
    if (run.ended.changed && !run.ended.kill_reason)
        run.ended.kill_reason = view_limit_reached(agent->view);
    run.ended.needs_new_agent = agent->setup.confined && confine_ipc_in_use();
    channel_send(MESSAGE_ENDED, &run.ended, sizeof run.ended);
    monitor_clear(&run.monitor);
    tracer_clear(&run.tracer);
    return !run.farm_gone;
}
