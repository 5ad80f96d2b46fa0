#include "workers/agent/zygote.h"

#include <poll.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "workers/agent/channel.h"
#include "workers/agent/view.h"

enum {
    MOST_FAILURES = 2,
    /* It may have much to translate first, on a crowded host. */
    REPLY_MILLISECONDS = 120 * 1000,
};

typedef struct {
    char text[WARM_ORDER_LIMIT];
    size_t size;
} StringBuffer;

static bool add_string(StringBuffer *strings, const char *text)
{
    size_t size = strlen(text) + 1;
    if (size > sizeof strings->text - strings->size)
        return false;
    memcpy(strings->text + strings->size, text, size);
    strings->size += size;
    return true;
}

/* The zygote replaces arguments by matching their text, so equal arguments must get equal
 * replacements. */
static bool is_ambiguous(const char *old, const char *new, char **patterns, char **words)
{
    for (; *patterns; patterns++, words++)
        if (strcmp(*patterns, old) == 0 && strcmp(*words, new) != 0)
            return true;
    return false;
}

static bool add_changes(StringBuffer *strings, char **patterns, char **words,
                        const GuestCommand *actual, const GuestCommand *pattern)
{
    for (; *patterns; patterns++, words++) {
        if (strcmp(*patterns, *words) == 0)
            continue;
        if (strlen(*words) > strlen(*patterns) ||
            is_ambiguous(*patterns, *words, pattern->argv, actual->argv) ||
            is_ambiguous(*patterns, *words, pattern->env, actual->env) ||
            !add_string(strings, *patterns) || !add_string(strings, *words))
            return false;
    }
    return true;
}

Zygote *zygote_for(Agent *agent, uint64_t kind)
{
    Zygote *all = agent->zygotes;
    size_t index = 0;
    while (index + 1 < COUNT(agent->zygotes) && all[index].kind != kind)
        index++;
    bool known = all[index].kind == kind;
    if (!known && all[index].pid)
        zygote_end(&all[index]);

    Zygote latest = known ? all[index] : (Zygote){.kind = kind};
    memmove(all + 1, all, index * sizeof *all);
    *all = latest;
    return known ? all : NULL;
}

static void start(Zygote *zygote, const Agent *agent, const GuestCommand *pattern)
{
    int ends[2];
    must(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends), "cannot make a socket");
    zygote->pid = spawn_zygote(agent, pattern, ends[1]);
    zygote->socket = ends[0];
    zygote->view = view_generation(agent->view);
    close(ends[1]);
}

static bool send_order(Zygote *zygote, const Agent *agent, StringBuffer *strings, int output)
{
    WarmOrder order = {.new_root = zygote->view != view_generation(agent->view)};
    int fds[WARM_FDS] = {[WARM_OUTPUT] = output, [WARM_ROOT] = view_root(agent->view)};
    size_t fds_size = agent->setup.confined ? sizeof fds : sizeof *fds;
    union {
        struct cmsghdr header;
        char room[CMSG_SPACE(sizeof fds)];
    } control = {{CMSG_LEN(fds_size), SOL_SOCKET, SCM_RIGHTS}};
    memcpy(CMSG_DATA(&control.header), fds, fds_size);

    struct iovec parts[] = {{&order, sizeof order}, {strings->text, strings->size}};
    struct msghdr message = {.msg_iov = parts,
                             .msg_iovlen = COUNT(parts),
                             .msg_control = &control,
                             .msg_controllen = CMSG_SPACE(fds_size)};
    zygote->view = view_generation(agent->view);
    kill(zygote->pid,
         SIGCONT); /* kill_processes() stopped it along with the last run's processes. */
    return sendmsg(zygote->socket, &message, MSG_NOSIGNAL) >= 0;
}

bool zygote_spawn(Zygote *zygote, const Agent *agent, const GuestCommand *actual,
                  const GuestCommand *pattern, WarmReply *started)
{
    StringBuffer strings;
    strings.size = 0;
    if (zygote->failures >= MOST_FAILURES || strcmp(*actual->argv, *pattern->argv) != 0 ||
        !add_string(&strings, agent->text[SETUP_FOLDER]) ||
        !add_changes(&strings, pattern->argv, actual->argv, actual, pattern) ||
        !add_changes(&strings, pattern->env, actual->env, actual, pattern))
        return false;

    if (!zygote->pid)
        start(zygote, agent, pattern);
    struct pollfd waits[] = {{zygote->socket, POLLIN, 0}, {CHANNEL_FD, POLLRDHUP, 0}};
    if (send_order(zygote, agent, &strings, actual->output) &&
        poll(waits, COUNT(waits), REPLY_MILLISECONDS) > 0 && waits[0].revents)
        return zygote_collect(zygote, started);
    zygote_end(zygote);
    return false;
}

bool zygote_collect(Zygote *zygote, WarmReply *ended)
{
    if (recv(zygote->socket, ended, sizeof *ended, 0) == sizeof *ended)
        return true;
    zygote_end(zygote);
    return false;
}

void zygote_end(Zygote *zygote)
{
    /* Once it has been reaped, its id may be another's. */
    if (waitpid(zygote->pid, NULL, WNOHANG) == 0) {
        kill(zygote->pid, SIGKILL);
        waitpid(zygote->pid, NULL, 0);
    }
    close(zygote->socket);
    *zygote = (Zygote){.kind = zygote->kind, .failures = zygote->failures + 1};
}
