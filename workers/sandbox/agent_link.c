#include "workers/sandbox/agent_link.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "base/list.h"
#include "base/paths.h"

enum {
    /* Counted in waits of a second, so that time in which the farm is stopped is left out. */
    SILENT_SECONDS = 300,
    EXIT_MILLISECONDS = 10000,
};

struct AgentLink {
    pid_t pid;
    Fd socket;
    GByteArray *received;
    int timeout_seconds;
};

static void planned_layer_free(PlannedLayer *layer)
{
    g_free(layer->host);
    g_free(layer->guest);
    g_free(layer);
}

AgentPlan *agent_plan_new(void)
{
    AgentPlan *plan = g_new0(AgentPlan, 1);
    plan->layers = list_new(planned_layer_free);
    return plan;
}

void agent_plan_set(AgentPlan *plan, SetupText which, const char *text)
{
    g_free(plan->text[which]);
    plan->text[which] = g_strdup(text);
}

void agent_plan_add(AgentPlan *plan, LayerKind kind, const char *host, const char *guest)
{
    PlannedLayer *layer = g_new(PlannedLayer, 1);
    *layer = (PlannedLayer){kind, g_strdup(host ? host : ""), g_strdup(guest)};
    g_ptr_array_add(plan->layers, layer);
}

void agent_plan_free(AgentPlan *plan)
{
    for (int i = 0; i < SETUP_TEXTS; i++)
        g_free(plan->text[i]);
    g_ptr_array_unref(plan->layers);
    g_free(plan);
}

/* In a session of its own, so that Ctrl-C reaches only the farm, and with nothing else of ours. */
static int spawn(const char *program, int socket, pid_t *pid)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, socket, STDIN_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
    posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
    posix_spawn_file_actions_addchdir_np(&actions, "/");

    posix_spawnattr_t attributes;
    sigset_t all;
    sigfillset(&all);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGDEF);

    int cause = posix_spawn(pid, program, &actions, &attributes, (char *[]){(char *)program, NULL},
                            (char *[]){NULL});
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    return cause;
}

static bool send_plan(AgentLink *link, const AgentPlan *plan, GError **error)
{
    g_autoptr(GPtrArray) strings = list_new(g_free);
    for (int i = 0; i < SETUP_TEXTS; i++)
        g_ptr_array_add(strings, g_strdup(plan->text[i] ? plan->text[i] : ""));
    each_in (const PlannedLayer, layer, plan->layers) {
        g_ptr_array_add(strings, g_strdup_printf("%c%s", layer->kind, layer->host));
        g_ptr_array_add(strings, g_strdup(layer->guest));
    }
    g_ptr_array_add(strings, NULL);
    return agent_link_send(link, MESSAGE_SETUP, &plan->setup, sizeof plan->setup,
                           (const char *const *)strings->pdata, error);
}

AgentLink *agent_link_adopt(int socket)
{
    AgentLink *link = g_new(AgentLink, 1);
    *link = (AgentLink){0, socket, g_byte_array_new(), SILENT_SECONDS};
    return link;
}

void agent_link_set_timeout(AgentLink *link, int seconds)
{
    link->timeout_seconds = seconds;
}

bool agent_link_set_up(AgentLink *link, const AgentPlan *plan, AgentReady *ready, Cancel *cancel,
                       GError **error)
{
    AgentMessage message;
    if (!send_plan(link, plan, error) || !agent_link_receive(link, &message, cancel, error))
        return false;
    memcpy(ready, message.data, MIN(message.size, sizeof *ready));
    return true;
}

AgentLink *agent_link_open(const AgentPlan *plan, AgentReady *ready, Cancel *cancel, GError **error)
{
    g_autofree char *program = paths_helper(AGENT_PROGRAM);
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0) {
        error_format_errno(error, "cannot make a socket for a sandbox");
        return NULL;
    }
    g_autoptr(AgentLink) link = agent_link_adopt(ends[0]);
    int cause = spawn(program, ends[1], &link->pid);
    close(ends[1]);
    if (cause) {
        errno = cause;
        error_format_errno(error, "cannot start %s", program);
        return NULL;
    }
    return agent_link_set_up(link, plan, ready, cancel, error) ? g_steal_pointer(&link) : NULL;
}

/* Tells the agent to exit, and waits for its end of the socket to close, which happens once its
 * runs have ended. False if that takes too long. */
static bool hang_up(const AgentLink *link)
{
    char unread[4096];
    shutdown(link->socket, SHUT_WR);
    while (TEMP_FAILURE_RETRY(
               poll(&(struct pollfd){link->socket, POLLIN, 0}, 1, EXIT_MILLISECONDS)) > 0)
        if (read(link->socket, unread, sizeof unread) <= 0)
            return true;
    return false;
}

void agent_link_free(AgentLink *link)
{
    if (!link)
        return;
    if (link->pid > 0) {
        if (!hang_up(link))
            kill(link->pid, SIGKILL);
        TEMP_FAILURE_RETRY(waitpid(link->pid, NULL, 0));
    }
    files_close(&link->socket);
    g_byte_array_unref(link->received);
    g_free(link);
}

static bool agent_gone(GError **error)
{
    return error_fail(error, "the run's sandbox was ended from outside");
}

bool agent_link_send(AgentLink *link, MessageType type, const void *data, size_t size,
                     const char *const *strings, GError **error)
{
    g_autoptr(GByteArray) bytes = g_byte_array_new();
    g_byte_array_set_size(bytes, sizeof(MessageHeader));
    g_byte_array_append(bytes, data, (guint)size);
    for (; strings && *strings; strings++)
        g_byte_array_append(bytes, (const guint8 *)*strings, (guint)strlen(*strings) + 1);
    if (bytes->len > MESSAGE_LIMIT)
        return error_fail(error, "the test's command and environment are too long");
    memcpy(bytes->data, &(MessageHeader){type, bytes->len - sizeof(MessageHeader)},
           sizeof(MessageHeader));

    for (size_t done = 0; done < bytes->len;) {
        ssize_t sent = TEMP_FAILURE_RETRY(
            send(link->socket, bytes->data + done, bytes->len - done, MSG_NOSIGNAL));
        if (sent < 0)
            return agent_gone(error);
        done += (size_t)sent;
    }
    return true;
}

static bool receive_bytes(AgentLink *link, void *into, size_t size, Cancel *cancel, GError **error)
{
    int silent = 0;
    for (size_t done = 0; done < size;) {
        struct pollfd waits[] = {{link->socket, POLLIN, 0}, {cancel_fd(cancel), POLLIN, 0}};
        int ready = poll(waits, G_N_ELEMENTS(waits), 1000);
        if (waits[1].revents)
            return error_cancelled(error);
        if (ready == 0 && ++silent >= link->timeout_seconds)
            return error_fail(error, "the run's sandbox has stopped answering");
        if (ready <= 0)
            continue;
        ssize_t got = read(link->socket, (char *)into + done, size - done);
        if (got <= 0)
            return agent_gone(error);
        done += (size_t)got;
    }
    return true;
}

bool agent_link_receive(AgentLink *link, AgentMessage *message, Cancel *cancel, GError **error)
{
    MessageHeader header;
    if (!receive_bytes(link, &header, sizeof header, cancel, error))
        return false;
    if (header.size > MESSAGE_LIMIT)
        return agent_gone(error);
    guint8 *data = g_byte_array_set_size(link->received, header.size + 1)->data;
    data[header.size] = '\0';
    *message = (AgentMessage){header.type, data, header.size};
    return receive_bytes(link, data, header.size, cancel, error) &&
           (header.type != MESSAGE_FAILED || error_fail(error, "%s", (const char *)data));
}
