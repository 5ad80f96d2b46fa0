#include "workers/agent/saved_sockets.h"

#include <fcntl.h>
#include <linux/netlink.h>
#include <linux/rtnetlink.h>
#include <linux/sock_diag.h>
#include <linux/sockios.h>
#include <linux/unix_diag.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include "workers/agent/channel.h"

enum {
    MOST_SOCKETS = 256,
    MOST_UNREAD = 32768,
    SHUT_FOR_READING = 1, /* As the kernel numbers these two. */
    SHUT_FOR_WRITING = 2,
};

/* The port is in the same place for IPv4 and IPv6. */
typedef struct {
    socklen_t size; /* 0 if there is no name. */
    union {
        struct sockaddr any;
        struct sockaddr_un local;
        struct sockaddr_in internet;
        char room[sizeof(struct sockaddr_storage)];
    };
} SocketName;

typedef struct {
    socklen_t size; /* 0 if the socket has no such option. */
    char bytes[sizeof(struct timeval)];
} OptionValue;

typedef struct SavedSocket {
    int domain;
    int type;
    SocketName own;
    SocketName peer;
    OptionValue options[COUNT(snapshot_socket_options)];
    bool listens;
    int backlog;

    bool is_end;    /* Of a connection. */
    bool is_closed; /* It is the other end of one of the run's, and is closed once that is made. */
    int shut;
    uint32_t inode; /* These three are only a Unix socket's. */
    uint32_t peer_inode;
    int sending; /* The room that what it has sent takes up, until that is read. */
    struct SavedSocket *other_end;
    char *unread;
    int unread_size;

    int fd; /* A try's, or -1. */
} SavedSocket;

struct SavedSockets {
    SavedSocket *all[2 * MOST_SOCKETS]; /* With room for closed ends. */
    int count;
};

SavedSockets *saved_sockets_new(void)
{
    return memset(array_grow(NULL, 0, sizeof(SavedSockets)), 0, sizeof(SavedSockets));
}

void saved_sockets_close(SavedSockets *saved)
{
    for (int i = 0; i < saved->count; i++)
        close_once(&saved->all[i]->fd);
}

void saved_sockets_free(SavedSockets *saved)
{
    for (int i = 0; i < saved->count; i++) {
        free(saved->all[i]->unread);
        free(saved->all[i]);
    }
    free(saved);
}

int saved_sockets_get(const SavedSockets *saved, int index)
{
    return saved->all[index]->fd;
}

static SavedSocket *add(SavedSockets *saved, SavedSocket socket)
{
    SavedSocket *copy = saved->all[saved->count++] = array_grow(NULL, 0, sizeof socket);
    *copy = socket;
    copy->fd = -1;
    return copy;
}

static int number_option(int fd, int name)
{
    int value = 0;
    getsockopt(fd, SOL_SOCKET, name, &value, &(socklen_t){sizeof value});
    return value;
}

static OptionValue read_option(int fd, size_t index)
{
    OptionValue value = {sizeof value.bytes, ""};
    const SocketOption *option = &snapshot_socket_options[index];
    return getsockopt(fd, option->level, option->name, value.bytes, &value.size) < 0
               ? (OptionValue){0}
               : value;
}

static SocketName read_name(int fd, bool of_peer)
{
    SocketName name = {.size = sizeof name.room - 1};
    int result =
        of_peer ? getpeername(fd, &name.any, &name.size) : getsockname(fd, &name.any, &name.size);
    bool is_named = name.any.sa_family == AF_UNIX ? name.size > sizeof(sa_family_t)
                                                  : name.internet.sin_port != 0;
    return result == 0 && is_named ? name : (SocketName){0};
}

/* NULL unless the name is a file's. */
static const char *path_of(const SocketName *name)
{
    return name->any.sa_family == AF_UNIX && *name->local.sun_path ? name->local.sun_path : NULL;
}

static void read_diagnosis(SavedSocket *socket, struct nlmsghdr *reply)
{
    struct unix_diag_msg *body = NLMSG_DATA(reply);
    int left = (int)(reply->nlmsg_len - NLMSG_LENGTH(sizeof *body));

    for (struct rtattr *part = (void *)(body + 1); RTA_OK(part, left);
         part = RTA_NEXT(part, left)) {
        if (part->rta_type == UNIX_DIAG_PEER) {
            socket->is_end = true;
            socket->peer_inode = *(uint32_t *)RTA_DATA(part);
        } else if (part->rta_type == UNIX_DIAG_SHUTDOWN) {
            socket->shut = *(uint8_t *)RTA_DATA(part);
        } else if (part->rta_type == UNIX_DIAG_RQLEN) {
            int queue = (int)((struct unix_diag_rqlen *)RTA_DATA(part))->udiag_wqueue;
            *(socket->listens ? &socket->backlog : &socket->sending) = queue;
        }
    }
}

/* Only the kernel's diagnostics tell which socket is at the other end. */
static bool examine_unix(SavedSocket *saved, int fd)
{
    struct stat status;
    struct {
        struct nlmsghdr header;
        struct unix_diag_req body;
    } request = {{sizeof request, SOCK_DIAG_BY_FAMILY, NLM_F_REQUEST, 0, 0},
                 {AF_UNIX, .udiag_states = ~0U, .udiag_show = UDIAG_SHOW_PEER | UDIAG_SHOW_RQLEN,
                  .udiag_cookie = {~0U, ~0U}}};
    union {
        struct nlmsghdr header;
        char room[512];
    } reply = {0};

    if (fstat(fd, &status) < 0 || (path_of(&saved->own) && *path_of(&saved->own) != '/'))
        return false;
    request.body.udiag_ino = saved->inode = (uint32_t)status.st_ino;
    int kernel = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
    bool answered = send(kernel, &request, sizeof request, 0) > 0 &&
                    recv(kernel, &reply, sizeof reply, 0) > 0 &&
                    reply.header.nlmsg_type == SOCK_DIAG_BY_FAMILY;
    close_once(&kernel);
    if (answered)
        read_diagnosis(saved, &reply.header);
    return answered && (saved->is_end || !saved->shut);
}

/* EVENTS are from poll(). */
static bool examine_tcp(SavedSocket *socket, int fd, int events)
{
    struct tcp_info info = {0};
    int unsent = 0;

    if (getsockopt(fd, IPPROTO_TCP, TCP_INFO, &info, &(socklen_t){sizeof info}) < 0)
        return false;
    bool has_finished = info.tcpi_state == TCP_FIN_WAIT1 || info.tcpi_state == TCP_FIN_WAIT2;
    socket->backlog = (int)info.tcpi_sacked; /* Where the kernel puts it for a listener. */
    socket->is_end =
        has_finished || info.tcpi_state == TCP_ESTABLISHED || info.tcpi_state == TCP_CLOSE_WAIT;
    socket->shut =
        (events & POLLRDHUP ? SHUT_FOR_READING : 0) | (has_finished ? SHUT_FOR_WRITING : 0);
    if (socket->is_end)
        return ioctl(fd, SIOCOUTQNSD, &unsent) == 0 && unsent == 0;
    return socket->listens || (info.tcpi_state == TCP_CLOSE && !socket->shut);
}

/* Not datagrams, waiting connections or descriptors that are on their way. */
static bool save_unread(SavedSocket *socket, int fd)
{
    if (socket->type != SOCK_STREAM || !socket->is_end ||
        ioctl(fd, FIONREAD, &socket->unread_size) < 0 || socket->unread_size > MOST_UNREAD)
        return false;
    if (socket->unread_size == 0)
        return true;
    socket->unread = array_grow(NULL, 0, (size_t)socket->unread_size);
    struct iovec all = {socket->unread, (size_t)socket->unread_size};
    struct msghdr message = {.msg_iov = &all, .msg_iovlen = 1};
    return recvmsg(fd, &message, MSG_PEEK | MSG_DONTWAIT) == socket->unread_size &&
           !(message.msg_flags & MSG_CTRUNC);
}

int saved_sockets_add(SavedSockets *saved, int fd)
{
    struct pollfd state = {fd, POLLIN | POLLPRI | POLLRDHUP, 0};

    if (saved->count == MOST_SOCKETS || poll(&state, 1, 0) < 0 ||
        (state.revents & (POLLERR | POLLPRI)))
        return -1;
    SavedSocket *socket =
        add(saved, (SavedSocket){number_option(fd, SO_DOMAIN), number_option(fd, SO_TYPE),
                                 read_name(fd, false), read_name(fd, true),
                                 .listens = number_option(fd, SO_ACCEPTCONN)});
    for (size_t i = 0; i < COUNT(socket->options); i++)
        socket->options[i] = read_option(fd, i);

    bool is_internet = socket->domain == AF_INET || socket->domain == AF_INET6;
    int protocol = number_option(fd, SO_PROTOCOL);
    bool known = socket->domain == AF_UNIX                ? examine_unix(socket, fd)
                 : is_internet && protocol == IPPROTO_TCP ? examine_tcp(socket, fd, state.revents)
                                                          : is_internet && protocol == IPPROTO_UDP;
    return known && (!(state.revents & POLLIN) || save_unread(socket, fd)) ? saved->count - 1 : -1;
}

static bool are_connected(const SavedSocket *a, const SavedSocket *b)
{
    if (a == b || !b->is_end || (a->domain == AF_UNIX) != (b->domain == AF_UNIX))
        return false;
    if (a->domain == AF_UNIX)
        return a->peer_inode == b->inode && b->peer_inode == a->inode;
    return a->own.internet.sin_port == b->peer.internet.sin_port &&
           b->own.internet.sin_port == a->peer.internet.sin_port;
}

bool saved_sockets_pair(SavedSockets *saved)
{
    for (int i = 0, count = saved->count; i < count; i++) {
        SavedSocket *end = saved->all[i];
        for (int other = 0; end->is_end && other < count; other++)
            if (are_connected(end, saved->all[other]))
                end->other_end = saved->all[other];
        if (!end->is_end || end->other_end)
            continue;
        if (end->peer_inode || !(end->shut & SHUT_FOR_READING))
            return false;
        end->other_end =
            add(saved, (SavedSocket){end->domain, end->type, end->peer, end->own, .is_end = true,
                                     .is_closed = true, .other_end = end});
    }
    return true;
}

static bool is_buffer_size(const SocketOption *option)
{
    return option->level == SOL_SOCKET && (option->name == SO_SNDBUF || option->name == SO_RCVBUF);
}

/* Only those that differ, since setting a buffer's size stops TCP from choosing it. */
static void set_options(const SavedSocket *socket, int fd, bool with_buffers)
{
    for (size_t i = 0; i < COUNT(socket->options); i++) {
        const SocketOption *option = &snapshot_socket_options[i];
        OptionValue wanted = socket->options[i], now = read_option(fd, i);
        int size = 0;
        if (!wanted.size || memcmp(&wanted, &now, sizeof now) == 0)
            continue;
        memcpy(&size, wanted.bytes, sizeof size);
        if (!is_buffer_size(option))
            setsockopt(fd, option->level, option->name, wanted.bytes, wanted.size);
        else if (with_buffers) /* The kernel doubles it. */
            setsockopt(fd, option->level, option->name, &(int){size / 2}, sizeof size);
    }
}

/* A try that is getting its sockets. */
typedef struct {
    const FileView *view;
    ChangeList *changes;
} Destination;

/* A socket's name is the path as it was given, so this is done from within the run's root. */
static bool use_name(int fd, const SocketName *name, bool connects, const FileView *view)
{
    int own_root = must(open("/", O_PATH | O_CLOEXEC), "cannot open the agent's root");
    bool done =
        fchdir(view_root(view)) == 0 && chroot(".") == 0 &&
        (connects ? connect(fd, &name->any, name->size) : bind(fd, &name->any, name->size)) == 0;

    must(fchdir(own_root) ?: chroot("."), "cannot leave the run's root");
    close(own_root);
    return done;
}

/* The restored files have a stand-in for a socket's, since only binding makes a real one. */
static bool bind_name(int fd, const SocketName *name, const Destination *to)
{
    const char *entry = NULL;
    struct stat old, new;

    if (!path_of(name))
        return use_name(fd, name, false, to->view);
    int parent = saved_files_open_parent(path_of(name), to->view, &entry);
    bool bound = fstatat(parent, entry, &old, AT_SYMLINK_NOFOLLOW) == 0 && S_ISSOCK(old.st_mode) &&
                 unlinkat(parent, entry, 0) == 0 && use_name(fd, name, false, to->view) &&
                 fchmodat(parent, entry, old.st_mode & ALLPERMS, 0) == 0 &&
                 fstatat(parent, entry, &new, 0) == 0;
    if (bound)
        change_list_replace_file(to->changes, (HostFileId){old.st_dev, old.st_ino},
                                 (HostFileId){new.st_dev, new.st_ino});
    close_once(&parent);
    return bound;
}

/* A listener and its connections have one port, so at first all sockets allow that. */
static int make_named(const SavedSocket *saved, const Destination *to)
{
    int fd = socket(saved->domain, saved->type | SOCK_CLOEXEC, 0);

    set_options(saved, fd, false);
    setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    if (saved->own.size && !bind_name(fd, &saved->own, to))
        close_once(&fd);
    return fd;
}

static bool connect_ends(SavedSocket *server, SavedSocket *client, const Destination *to)
{
    int pair[2] = {-1, -1};

    if (!server->own.size) {
        socketpair(AF_UNIX, server->type | SOCK_CLOEXEC, 0, pair);
    } else {
        int listener = make_named(server, to);
        pair[1] = make_named(client, to);
        if (listen(listener, 1) == 0 && use_name(pair[1], &client->peer, true, to->view))
            pair[0] = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
        close_once(&listener);
    }
    server->fd = pair[0];
    client->fd = pair[1];
    return server->fd >= 0;
}

static bool make_unconnected(SavedSocket *socket, const Destination *to)
{
    socket->fd = make_named(socket, to);
    if (socket->listens)
        return listen(socket->fd, socket->backlog) == 0;
    return socket->fd >= 0 &&
           (!socket->peer.size || use_name(socket->fd, &socket->peer, true, to->view));
}

/* Bytes that were sent in several pieces took more room, so their sender would have had to wait
 * sooner than it will in a try. */
static bool send_unread(const SavedSocket *sender)
{
    const SavedSocket *reader = sender->other_end;
    int sending = 0;

    if (reader->unread_size == 0)
        return true;
    return send(sender->fd, reader->unread, (size_t)reader->unread_size,
                MSG_DONTWAIT | MSG_NOSIGNAL) == reader->unread_size &&
           (!sender->sending ||
            (ioctl(sender->fd, SIOCOUTQ, &sending) == 0 && sending == sender->sending));
}

static void shut(SavedSocket *socket)
{
    if (socket->shut & SHUT_FOR_READING)
        shutdown(socket->fd, SHUT_RD);
    if (socket->shut & SHUT_FOR_WRITING)
        shutdown(socket->fd, SHUT_WR);
    if (socket->is_closed)
        close_once(&socket->fd);
}

bool saved_sockets_open(SavedSockets *saved, const FileView *view, ChangeList *changes)
{
    const Destination to = {view, changes};
    SavedSocket **end = saved->all + saved->count;
    bool made = true;

    for (SavedSocket **at = saved->all; made && at < end; at++)
        if ((*at)->is_end && (*at)->fd < 0 && ((*at)->own.size || !(*at)->peer.size))
            made = connect_ends(*at, (*at)->other_end, &to);
    for (SavedSocket **at = saved->all; made && at < end; at++)
        made = (*at)->is_end || make_unconnected(*at, &to);
    for (SavedSocket **at = saved->all; made && at < end; at++) {
        set_options(*at, (*at)->fd, true);
        made = !(*at)->is_end || send_unread(*at);
    }
    for (SavedSocket **at = saved->all; made && at < end; at++)
        shut(*at);
    return made;
}
