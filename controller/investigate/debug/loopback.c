#include "controller/investigate/debug/loopback.h"

#include <errno.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/error.h"
#include "base/units.h"

static Fd listen_on(struct sockaddr *address, socklen_t size, const char *name, GError **error)
{
    g_auto(Fd) fd = socket(address->sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);

    if (fd >= 0 && setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) == 0 &&
        bind(fd, address, size) == 0 && listen(fd, 1) == 0 && getsockname(fd, address, &size) == 0)
        return g_steal_fd(&fd);
    error_format_errno(error, "cannot listen on %s", name);
    return -1;
}

Fd loopback_listen(int *port, GError **error)
{
    struct sockaddr_in address = {AF_INET, htons((uint16_t)*port), {htonl(INADDR_LOOPBACK)}, {0}};
    g_autofree char *name = g_strdup_printf("127.0.0.1:%d", *port);
    Fd fd = listen_on((struct sockaddr *)&address, sizeof address, name, error);

    *port = ntohs(address.sin_port);
    return fd;
}

Fd loopback_listen_at(const char *path, GError **error)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};

    g_strlcpy(address.sun_path, path, sizeof address.sun_path);
    return listen_on((struct sockaddr *)&address, sizeof address, path, error);
}

/* The kernel's table has a line for the other end, with its state and then its owner. */
static bool is_own_user(Fd connection)
{
    struct sockaddr_in own = {0}, peer = {0};

    getsockname(connection, (struct sockaddr *)&own, &(socklen_t){sizeof own});
    getpeername(connection, (struct sockaddr *)&peer, &(socklen_t){sizeof peer});
    if (own.sin_family == AF_UNIX)
        return true;
    g_autofree char *table = files_read("/proc/net/tcp", 64 * MIB, NULL, NULL);
    g_autofree char *line =
        g_strdup_printf(" %08X:%04X %08X:%04X 01( \\S+){3} +%u ", peer.sin_addr.s_addr,
                        ntohs(peer.sin_port), own.sin_addr.s_addr, ntohs(own.sin_port), geteuid());
    return table && g_regex_match_simple(line, table, 0, 0);
}

Fd loopback_accept(Fd listener, Fd until, Cancel *cancel)
{
    for (;;) {
        struct pollfd waits[] = {
            {listener, POLLIN, 0}, {until, POLLIN, 0}, {cancel_fd(cancel), POLLIN, 0}};
        if (TEMP_FAILURE_RETRY(poll(waits, G_N_ELEMENTS(waits), -1)) < 0 || waits[1].revents ||
            waits[2].revents)
            return -1;
        g_auto(Fd) connection = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
        if (connection >= 0 && is_own_user(connection)) {
            setsockopt(connection, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
            return g_steal_fd(&connection);
        }
    }
}
