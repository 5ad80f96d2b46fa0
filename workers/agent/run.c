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
#include "workers/agent/dump.h"
#include "workers/agent/spawn.h"
#include "workers/agent/view.h"

typedef struct {
    Agent *agent;
    Watch watch;
    Dump dump;
    Ended ended;
    int output;
    int64_t output_size;
    bool first_ended;
    bool farm_gone;
} Run;

static int64_t micros(struct timeval time)
{
    return (int64_t)time.tv_sec * 1000000 + time.tv_usec;
}

static void account(Run *run, pid_t pid, int status, const struct rusage *usage)
{
    run->ended.cpu += micros(usage->ru_utime) + micros(usage->ru_stime);
    if ((int64_t)usage->ru_maxrss * 1024 > run->watch.peak_memory)
        run->watch.peak_memory = (int64_t)usage->ru_maxrss * 1024;
    if (pid == run->watch.first && !run->first_ended) {
        run->first_ended = true;
        run->ended.status = status;
    }
}

/* False if the agent has no child left. */
static bool reap(Run *run)
{
    struct signalfd_siginfo signal;
    while (read(run->agent->child_signals, &signal, sizeof signal) > 0)
        continue;

    struct rusage usage;
    int status = 0;
    pid_t pid = 0;
    while ((pid = wait4(-1, &status, WNOHANG | __WALL, &usage)) > 0)
        account(run, pid, status, &usage);
    return pid == 0;
}

/* False when there is nothing more just now. What a run says while it is dumped is our doing. */
static bool forward_output(Run *run)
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
    run->output_size += got;
    if (run->output_size > run->agent->setup.output && !run->ended.cut)
        run->ended.cut = CUT_OUTPUT;
    return true;
}

static void take_order(Run *run)
{
    Message message;
    run->farm_gone = !channel_receive(&message);
    if (run->farm_gone)
        return;
    if (message.type == MESSAGE_DUMP && !run->dump.pid)
        dump_start(&run->dump, &run->watch);
    free(message.data);
}

static void look(Run *run)
{
    run->ended.cut = watch_limits(&run->watch);
    if (run->ended.cut)
        return;
    Sample sample = watch_sample(&run->watch);
    /* A farm that is stopped must not stop the watching. */
    if (poll(&(struct pollfd){CHANNEL_FD, POLLOUT, 0}, 1, 0) > 0)
        channel_send(MESSAGE_SAMPLE, &sample, sizeof sample);
}

static void supervise(Run *run)
{
    int64_t next_look = time_now() + SAMPLE_INTERVAL;
    while (!run->ended.cut && !run->farm_gone && (run->dump.pid || !run->first_ended)) {
        struct pollfd waits[] = {{run->output, POLLIN, 0},
                                 {run->agent->child_signals, POLLIN, 0},
                                 {CHANNEL_FD, POLLIN, 0},
                                 {run->agent->exec_listener, POLLIN, 0}};
        int64_t left = next_look - time_now();
        poll(waits, COUNT(waits), left > 0 ? (int)(left / 1000) + 1 : 0);
        if (waits[0].revents)
            forward_output(run);
        if (waits[1].revents)
            reap(run);
        if (waits[2].revents && (run->dump.pid || !run->first_ended))
            take_order(run);
        if (waits[3].revents && !run->dump.pid)
            run->ended.cut = CUT_EXEC;

        bool due = time_now() >= next_look;
        if (run->dump.pid && (due || waits[1].revents || waits[2].revents)) {
            if (!dump_continue(&run->dump, run->agent))
                run->ended.cut = CUT_DUMPED;
        } else if (due && !run->first_ended && !run->ended.cut) {
            look(run);
        }
        if (due)
            next_look = time_now() + SAMPLE_INTERVAL;
    }
}

/* All are stopped first, so that none sees another die, or forks faster than they are killed. */
static void end_processes(Run *run)
{
    while (reap(run)) {
        size_t count = 0;
        if (run->agent->setup.confined)
            kill(-1, SIGSTOP);
        Process *left = proc_descendants(run->watch.spared, &count);
        for (size_t i = 0; i < count; i++)
            kill(left[i].pid, SIGSTOP);
        for (size_t i = 0; i < count; i++)
            kill(left[i].pid, SIGKILL);
        free(left);
        poll(&(struct pollfd){run->agent->child_signals, POLLIN, 0}, 1, 10);
    }
}

static void start(Run *run, const Message *order)
{
    const RunOrder *asked = (const RunOrder *)order->data;
    size_t count = 0;
    /* An empty string stands between the command and the environment, to make room for NULL. */
    char **strings = channel_strings(order, sizeof *asked, &count);
    strings[asked->words] = NULL;

    int ends[2];
    must(pipe2(ends, O_CLOEXEC), "cannot make a pipe");
    fcntl(ends[0], F_SETFL, O_NONBLOCK);
    run->output = ends[0];
    run->watch.first =
        spawn_guest(run->agent, &(Start){strings, strings + asked->words + 1, ends[1]});
    close(ends[1]);
    free(strings);
}

bool run_serve(Agent *agent, const Message *order)
{
    view_tidy(agent->view);
    int64_t started = time_now();
    Run run = {.agent = agent, .watch = {.agent = agent, .sampled_at = started}};
    start(&run, order);
    supervise(&run);
    run.ended.wall = (run.dump.pid ? run.dump.started : time_now()) - started;
    end_processes(&run);
    while (forward_output(&run))
        continue;
    if (run.output >= 0)
        close(run.output);

    run.ended.pid = run.dump.pid ? run.dump.pid : run.watch.first;
    run.ended.peak_memory = run.watch.peak_memory;
    run.ended.changed = view_report(agent->view);
    if (run.ended.changed && !run.ended.cut && view_written(agent->view) >= agent->setup.disk)
        run.ended.cut = CUT_DISK;
    run.ended.spoiled = agent->setup.confined && confine_ipc_in_use();
    channel_send(MESSAGE_ENDED, &run.ended, sizeof run.ended);
    watch_clear(&run.watch);
    return !run.farm_gone;
}
