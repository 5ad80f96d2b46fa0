/* How the plugin and the agent make a snapshot of a steered run, and start a try from it.
 *
 * When a run reaches its plan's `start`, each of its processes connects to the agent in turn. It
 * sends an item for each descriptor and each shared mapping, and forks an *image* of itself, which
 * gives those up and keeps the connection. Last, one process sends ITEM_COMPLETE or ITEM_ABANDONED
 * on a new connection, and waits for the agent to close it. The agent has by then copied the run's
 * files and pipes, and the run goes on.
 *
 * For a try, the agent sends each image one end of a new socket. The image forks, as a child of the
 * agent, and the fork answers there with its pid. It gets a fresh descriptor for each of its items,
 * and answers again. The first process then gets the new pids and inodes, and lets the try begin.
 */
#pragma once

#include <limits.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <sys/socket.h>

/* Among the notes, if the agent wants a snapshot. */
#define SNAPSHOT_SOCKET "snapshot"
/* An epoll descriptor's path. */
#define SNAPSHOT_EPOLL "anon_inode:[eventpoll]"

enum {
    SNAPSHOT_BYTES = 64 << 20, /* Of files, pipes and shared memory. */
    SNAPSHOT_PROCESSES = 16,
    SNAPSHOT_USES = 64, /* So many runs share a seed. However slow they are, it is kept for them. */
};

typedef enum {
    ITEM_DESCRIPTOR, /* With the descriptor. */
    ITEM_MAPPING,    /* With a copy of its contents, unless a path or a descriptor leads to them. */
    ITEM_IMAGE,      /* From the image: the last item of a process. */
    ITEM_COMPLETE,
    ITEM_ABANDONED,
} SnapshotItemKind;

typedef struct {
    uint64_t device;
    uint64_t inode;
} HostFileId;

static inline bool host_file_equal(HostFileId a, HostFileId b)
{
    return a.device == b.device && a.inode == b.inode;
}

typedef struct {
    int level;
    int name;
} SocketOption;

/* Those that a try's sockets get. A run that sets any other makes no snapshot. */
static const SocketOption snapshot_socket_options[] = {
    {SOL_SOCKET, SO_BROADCAST},     {SOL_SOCKET, SO_KEEPALIVE},
    {SOL_SOCKET, SO_LINGER},        {SOL_SOCKET, SO_OOBINLINE},
    {SOL_SOCKET, SO_PASSCRED},      {SOL_SOCKET, SO_RCVBUF},
    {SOL_SOCKET, SO_RCVLOWAT},      {SOL_SOCKET, SO_RCVTIMEO},
    {SOL_SOCKET, SO_REUSEADDR},     {SOL_SOCKET, SO_REUSEPORT},
    {SOL_SOCKET, SO_SNDBUF},        {SOL_SOCKET, SO_SNDTIMEO},
    {IPPROTO_TCP, TCP_KEEPCNT},     {IPPROTO_TCP, TCP_KEEPIDLE},
    {IPPROTO_TCP, TCP_KEEPINTVL},   {IPPROTO_TCP, TCP_NODELAY},
    {IPPROTO_IP, IP_MULTICAST_ALL}, {IPPROTO_IP, IP_PKTINFO},
    {IPPROTO_IP, IP_RECVERR},       {IPPROTO_IP, IP_TOS},
    {IPPROTO_IP, IP_TTL},           {IPPROTO_IPV6, IPV6_MULTICAST_HOPS},
    {IPPROTO_IPV6, IPV6_RECVERR},   {IPPROTO_IPV6, IPV6_V6ONLY},
};

typedef struct {
    SnapshotItemKind kind;
    int32_t pid;      /* The image's. */
    int32_t original; /* The pid of the process that it is of. */
    bool is_first;    /* That is the run's first process. */
    bool writable;    /* A mapping is, or may be made so. */
    HostFileId file;
    char path[PATH_MAX]; /* As /proc shows it to the run. */
} SnapshotItem;

/* What a process or a file of the snapshot has become in a try. One of zeros ends the list. */
typedef struct {
    int32_t old_pid;
    int32_t new_pid;
    HostFileId old_file;
    HostFileId new_file;
} SnapshotChange;

static inline bool snapshot_path_is_deleted(const char *path)
{
    static const char mark[] = " (deleted)";
    return strlen(path) >= strlen(mark) && strcmp(path + strlen(path) - strlen(mark), mark) == 0;
}

typedef union {
    struct cmsghdr header;
    char room[CMSG_SPACE(sizeof(int))];
} SnapshotControl;

/* FD may be -1. */
static inline bool snapshot_send(int socket, const void *data, size_t size, int fd)
{
    SnapshotControl control = {{CMSG_LEN(sizeof fd), SOL_SOCKET, SCM_RIGHTS}};
    struct msghdr message = {.msg_iov = &(struct iovec){(void *)data, size},
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = fd < 0 ? 0 : sizeof control};

    memcpy(CMSG_DATA(&control.header), &fd, sizeof fd);
    return sendmsg(socket, &message, MSG_NOSIGNAL) == (ssize_t)size;
}

/* FD, unless it is NULL, gets the descriptor that came too, or -1. */
static inline bool snapshot_receive(int socket, void *data, size_t size, int *fd)
{
    SnapshotControl control = {0};
    struct msghdr message = {.msg_iov = &(struct iovec){data, size},
                             .msg_iovlen = 1,
                             .msg_control = &control,
                             .msg_controllen = fd ? sizeof control : 0};
    ssize_t got = recvmsg(socket, &message, MSG_CMSG_CLOEXEC);

    if (fd)
        *fd = -1;
    if (fd && got > 0 && control.header.cmsg_len == CMSG_LEN(sizeof *fd))
        memcpy(fd, CMSG_DATA(&control.header), sizeof *fd);
    return got == (ssize_t)size;
}
