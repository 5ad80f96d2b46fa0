/* Sockets. Over loopback the host delivers a packet before its sender's call returns, so all that
 * is left to chance is the choice of ports, and when TCP sends a packet (tcp.c). */
#include "workers/plugin/kernel/calls.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <string.h>
#include <unistd.h>

#include "workers/stalls/snapshot_protocol.h"

enum {
    FIRST_PORT = 32768,
    PORTS = 28000,
    AGENT_PID = 1, /* On the host. It makes a try's sockets. */
};

/* The port is in the same place in both families. */
typedef union {
    struct sockaddr any;
    struct sockaddr_in v4;
    struct sockaddr_in6 v6;
} Address;

static int option_of(int fd, int name)
{
    int value = 0;
    getsockopt(fd, SOL_SOCKET, name, &value, &(socklen_t){sizeof value});
    return value;
}

static bool is_internet(int fd)
{
    int domain = option_of(fd, SO_DOMAIN);
    return domain == AF_INET || domain == AF_INET6;
}

static bool read_address(const void *address, size_t size, Address *into)
{
    *into = (Address){0};
    if (address)
        memcpy(into, address, LESSER(size, sizeof *into));
    return into->any.sa_family == AF_INET || into->any.sa_family == AF_INET6;
}

static bool is_local(const Address *address)
{
    const struct in6_addr *wide = &address->v6.sin6_addr;
    bool is_wide = address->any.sa_family == AF_INET6;

    if (is_wide && !IN6_IS_ADDR_V4MAPPED(wide))
        return IN6_IS_ADDR_LOOPBACK(wide) || IN6_IS_ADDR_UNSPECIFIED(wide);
    uint32_t narrow = ntohl(is_wide ? wide->s6_addr32[3] : address->v4.sin_addr.s_addr);
    return narrow == INADDR_ANY || narrow >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
}

static long bind_to(int fd, Address address, size_t size)
{
    bool chooses = address.v4.sin_port == 0;
    long result = -EADDRINUSE;

    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    for (int tries = chooses ? PORTS : 1; tries > 0 && result == -EADDRINUSE; tries--) {
        if (chooses)
            address.v4.sin_port =
                htons(FIRST_PORT +
                      (random_mix(board->order.seed) % PORTS + board->status.ports++) % PORTS);
        result = HOST_CALL(bind, fd, (long)&address, (long)LESSER(size, sizeof address));
    }
    return result;
}

void sockets_prepare(int fd, const void *address, size_t size)
{
    Address peer, own = {0};
    socklen_t own_size = sizeof own;

    if (!read_address(address, size, &peer))
        return;
    if (getsockname(fd, &own.any, &own_size) == 0 && own.v4.sin_port == 0 && is_internet(fd))
        bind_to(fd, own, own_size);
    if (!is_local(&peer))
        io_depend_on_host("it uses the network");
}

static long bind_socket(const HostCall *call)
{
    Address address;
    return read_address(call_pointer(call, 1), call_int(call, 2), &address)
               ? bind_to(call_int(call, 0), address, call_int(call, 2))
               : farm_host_call(call);
}

static long connect_socket(const HostCall *call)
{
    struct pollfd socket = {call_int(call, 0), POLLOUT, 0};

    sockets_prepare(socket.fd, call_pointer(call, 1), call_int(call, 2));
    long result = io_call(call, socket.fd, true);
    if (result != -EINPROGRESS)
        return result;
    threads_wake_io();
    if (poll(&socket, 1, 0) == 0)
        io_depend_on_host(
            "a connection of its was not made at once, so the host's clock retries it");
    if (fcntl(socket.fd, F_GETFL) & O_NONBLOCK)
        return result;
    while (poll(&socket, 1, 0) == 0)
        if ((result = scheduler_wait(WAIT_IO, NEVER)) < 0)
            return -EINTR;
    return farm_host_call(call); /* The second call gives the outcome. */
}

static long accept_connection(const HostCall *call)
{
    return io_call(call, call_int(call, 0), false);
}

static struct ucred guest_credentials(const struct ucred *host)
{
    return (struct ucred){processes_guest_pid(host->pid), GUEST_USER, GUEST_USER};
}

void sockets_convert_credentials(struct msghdr *message, bool to_host)
{
    for (struct cmsghdr *part = CMSG_FIRSTHDR(message); part; part = CMSG_NXTHDR(message, part)) {
        struct ucred *sender = (struct ucred *)CMSG_DATA(part);
        if (part->cmsg_level == SOL_SOCKET && part->cmsg_type == SCM_CREDENTIALS &&
            part->cmsg_len == CMSG_LEN(sizeof *sender))
            *sender =
                to_host ? (struct ucred){getpid(), getuid(), getgid()} : guest_credentials(sender);
    }
}

static long get_option(const HostCall *call)
{
    struct ucred *peer = call_pointer(call, 3);
    long result = farm_host_call(call);

    if (result < 0 || call_int(call, 1) != SOL_SOCKET || call_int(call, 2) != SO_PEERCRED)
        return result;
    if (peer->pid == AGENT_PID && board->status.summary.resumed_at)
        plugin_inexact(
            "it asks who is at the other end of a socket, which a snapshot does not keep");
    *peer = guest_credentials(peer);
    return 0;
}

static long set_option(const HostCall *call)
{
    bool is_saved = false;

    for (size_t i = 0; i < COUNT_OF(snapshot_socket_options); i++)
        is_saved |= snapshot_socket_options[i].level == call_int(call, 1) &&
                    snapshot_socket_options[i].name == call_int(call, 2);
    long result = farm_host_call(call);
    board->status.no_snapshot |= result == 0 && !is_saved;
    return result;
}

const CallRow socket_calls[] = {
    {SYS_bind, bind_socket},      {SYS_connect, connect_socket}, {SYS_accept4, accept_connection},
    {SYS_getsockopt, get_option}, {SYS_setsockopt, set_option},  {0},
};
