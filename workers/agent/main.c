#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <unistd.h>

#include "workers/agent/confine.h"
#include "workers/agent/proc.h"
#include "workers/agent/run.h"
#include "workers/agent/snapshot.h"
#include "workers/agent/view.h"

static void read_setup(Agent *agent)
{
    Message message;
    if (!channel_receive(&message) || message.type != MESSAGE_SETUP ||
        message.size < sizeof(AgentSetup))
        exit(2);
    memcpy(&agent->setup, message.data, sizeof(AgentSetup));

    size_t count = 0;
    char **strings = channel_strings(&message, sizeof(AgentSetup), &count);
    if (count < SETUP_TEXTS)
        exit(2);
    memcpy(agent->text, strings, sizeof agent->text);
    for (size_t i = SETUP_TEXTS; i + 1 < count; i += 2) {
        agent->layers = array_grow(agent->layers, agent->layer_count, sizeof(FileLayer));
        agent->layers[agent->layer_count++] =
            (FileLayer){*strings[i], strings[i] + 1, strings[i + 1]};
    }
    free(strings);
}

/* Sets the process state that runs inherit. */
static void prepare_process(const Agent *agent)
{
    struct rlimit cores;
    getrlimit(RLIMIT_CORE, &cores);
    /* A core limit of 1 is special: it also stops cores that core_pattern pipes to a program. */
    cores.rlim_cur = agent->setup.no_cores && cores.rlim_max > 0 ? 1 : cores.rlim_max;
    setrlimit(RLIMIT_CORE, &cores);
    if (agent_emulates(agent))
        proc_write("/proc/self/coredump_filter", "0");
    /* When the host runs out of memory, a test goes before the farm does. */
    proc_write("/proc/self/oom_score_adj", "1000");
    umask(022);
    must(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), "cannot give up privileges");
}

static int listen_to_children(void)
{
    sigset_t signals;
    sigfillset(&signals);
    sigprocmask(SIG_SETMASK, &signals, NULL);
    sigemptyset(&signals);
    sigaddset(&signals, SIGCHLD);
    return must(signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC), "cannot watch for children");
}

static AgentReady prepare(Agent *agent)
{
    AgentReady ready = {.pid = getpid()};
    prepare_process(agent);
    agent->child_signals = listen_to_children();
    if (agent->setup.confined) {
        confine_enter(agent, &ready);
    } else {
        must(prctl(PR_SET_CHILD_SUBREAPER, 1), "cannot adopt a run's daemons");
        prctl(PR_SET_DUMPABLE, 0); /* Or a run could reach the channel through /proc. */
        agent->write_rules = confine_write_rules(agent);
    }
    if (agent->setup.forbid_exec)
        agent->exec_listener = confine_forbid_exec();
    agent->view = view_new(agent);
    ready.overlay = view_overlaid(agent->view);
    return ready;
}

int main(void)
{
    Agent agent = {.exec_listener = -1, .write_rules = -1};
    read_setup(&agent);
    AgentReady ready = prepare(&agent);
    channel_send(MESSAGE_READY, &ready, sizeof ready);

    Message message;
    bool wanted = true;
    while (wanted && channel_receive(&message)) {
        if (message.type == MESSAGE_RUN)
            wanted = run_serve(&agent, &message);
        else if (message.type == MESSAGE_TIDY)
            snapshot_tidy_view(&agent);
        free(message.data);
    }
    snapshot_make_room(&agent, 0);
    _exit(0);
}
