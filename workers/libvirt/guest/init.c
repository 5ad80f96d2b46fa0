/* The first process of a virtual machine. See workers/libvirt/protocol.h. */
#include <fcntl.h>
#include <linux/openat2.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/reboot.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "workers/agent/proc.h"
#include "workers/libvirt/guest/boot.h"

enum {
    PIECE = 32768 /* What the port takes in one write. */
};

typedef struct {
    VmSetup setup;
    int agent;  /* The stream to it; -1 if there is none. */
    pid_t root; /* A process in its namespaces. */
} Init;

static void end_agent(Init *init)
{
    if (init->agent < 0)
        return;
    close(init->agent);
    init->agent = -1;
    kill(-1, SIGKILL);
    while (wait(NULL) > 0)
        continue;
}

/* The agent runs with the host user's ids, so that it can read the same files. */
static void start_agent(Init *init)
{
    int ends[2];
    must(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends), "cannot make a socket");
    if (must(fork(), "cannot start the agent") == 0) {
        dup2(ends[1], CHANNEL_FD);
        must(setgid(init->setup.group) | setuid(init->setup.user), "cannot become the user");
        execl("/agent", "farm-agent", NULL);
        channel_fail("cannot start the agent");
    }
    close(ends[1]);
    init->agent = ends[0];
}

static int open_written(const Init *init, const char *path)
{
    char *root_path = formatted("/proc/%d/root" AGENT_ROOT, init->root);
    int root = must(open(root_path, O_PATH | O_CLOEXEC), "cannot reach the run's files");
    struct open_how how = {.flags = O_RDONLY | O_NONBLOCK | O_CLOEXEC, .resolve = RESOLVE_IN_ROOT};
    int fd = (int)syscall(SYS_openat2, root, path, &how, sizeof how);
    close(root);
    free(root_path);
    return fd;
}

/* Most of a core is holes, which are left out. A file that is too large comes as an empty one. */
static void send_file(const Init *init, const Message *request)
{
    struct {
        FileExtent at;
        char bytes[PIECE - sizeof(MessageHeader) - sizeof(FileExtent)];
    } piece = {0};
    struct stat status = {0};
    int fd = open_written(init, request->data + sizeof(int64_t));
    if (fd < 0 || fstat(fd, &status) < 0 || status.st_size > *(const int64_t *)request->data)
        status.st_size = 0;

    ssize_t got = 0;
    while (status.st_size && (piece.at.offset = lseek(fd, piece.at.offset + got, SEEK_DATA)) >= 0 &&
           (got = read(fd, piece.bytes, sizeof piece.bytes)) > 0)
        channel_send((MessageType)VM_EXTENT, &piece, sizeof piece.at + (size_t)got);
    FileExtent end = {status.st_size,
                      status.st_mtim.tv_sec * (int64_t)1000000 + status.st_mtim.tv_nsec / 1000};
    channel_send((MessageType)VM_EXTENT, &end, sizeof end);
    if (fd >= 0)
        close(fd);
}

static void pass_to_agent(Init *init, const Message *message)
{
    if (message->type == MESSAGE_SETUP) {
        end_agent(init);
        start_agent(init);
    }
    MessageHeader header = {message->type, (uint32_t)message->size};
    send(init->agent, &header, sizeof header, MSG_NOSIGNAL | MSG_MORE);
    send(init->agent, message->data, message->size, MSG_NOSIGNAL);
}

static bool hear_host(Init *init)
{
    Message message;
    if (!channel_receive(&message))
        return false;
    switch ((VmMessage)message.type) {
    case VM_SETUP:
        init->setup = boot_set_up(&message);
        channel_send((MessageType)VM_HELLO, NULL, 0);
        break;
    case VM_REFRESH:
        end_agent(init);
        proc_write("/proc/sys/vm/drop_caches", "3");
        break;
    case VM_FETCH:
        send_file(init, &message);
        break;
    default:
        pass_to_agent(init, &message);
    }
    free(message.data);
    return true;
}

static void hear_agent(Init *init)
{
    static const char lost[] = "the agent in the machine has ended";
    MessageHeader header = {0};
    bool heard = recv(init->agent, &header, sizeof header, MSG_WAITALL) == sizeof header;
    char *body = array_grow(NULL, 0, header.size + 1);
    if (heard && (!header.size || recv(init->agent, body, header.size, MSG_WAITALL) > 0)) {
        if (header.type == MESSAGE_READY)
            init->root = ((const AgentReady *)body)->pid;
        channel_send(header.type, body, header.size);
    } else {
        end_agent(init);
        channel_send(MESSAGE_FAILED, lost, strlen(lost));
    }
    free(body);
}

int main(void)
{
    Init init = {.agent = -1};
    boot_start();
    /* Writing first, because a write waits for the host to connect, whereas a read would give end
     * of file. */
    channel_send((MessageType)VM_HELLO, NULL, 0);
    for (bool wanted = true; wanted;) {
        struct pollfd waits[] = {{CHANNEL_FD, POLLIN, 0}, {init.agent, POLLIN, 0}};
        poll(waits, 2, -1);
        if (waits[1].revents)
            hear_agent(&init);
        if (waits[0].revents)
            wanted = hear_host(&init);
    }
    return reboot(RB_POWER_OFF);
}
