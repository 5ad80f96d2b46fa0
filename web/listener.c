#include "web/listener.h"

#include <netdb.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <unistd.h>

#include "base/cancel.h"
#include "base/error.h"
#include "base/files.h"
#include "base/host.h"

enum {
    TLS_HANDSHAKE = 0x16, /* The first byte that a TLS client sends. */
    MOST_SILENT = 512,    /* Connections that have yet to speak. One more drops the oldest. */
};

struct Listener {
    Fd socket;
    char *host;
    int port;
    bool loopback;
    TakeConnection take;
    void *data;
    Cancel *cancel;
    GThread *thread;
};

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Listener, listener_close)

typedef struct {
    char host[NI_MAXHOST];
    char port[NI_MAXSERV];
} End;

static End end_of(int fd, __typeof__(getsockname) *get)
{
    End end = {0};
    struct sockaddr_storage address;
    socklen_t size = sizeof address;
    if (get(fd, (struct sockaddr *)&address, &size) == 0)
        getnameinfo((struct sockaddr *)&address, size, end.host, sizeof end.host, end.port,
                    sizeof end.port, NI_NUMERICHOST | NI_NUMERICSERV);
    return end;
}

bool connection_is_local(int fd)
{
    End peer = end_of(fd, getpeername);
    return host_name_is_loopback(peer.host) ||
           (*peer.host && g_str_equal(peer.host, end_of(fd, getsockname).host));
}

static bool parse_address(const char *address, char **host, int *port, GError **error)
{
    bool bare_port = !address[strspn(address, G_CSET_DIGITS)];
    g_autofree char *url =
        g_strconcat(strstr(address, "://") ? "" : "http://", bare_port ? ":" : "", address, NULL);
    if (!g_uri_split(url, G_URI_FLAGS_NONE, NULL, NULL, host, port, NULL, NULL, NULL, NULL) ||
        *port < 0)
        return error_usage(error,
                           "'%s' is not an address to listen on, such as 8420, 127.0.0.1:8420"
                           " or 0.0.0.0:8420",
                           address);
    return true;
}

static Fd bind_to(const struct addrinfo *place)
{
    g_auto(Fd) fd = socket(place->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (fd < 0 || setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int)) < 0 ||
        setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int)) < 0 ||
        bind(fd, place->ai_addr, place->ai_addrlen) < 0 || listen(fd, SOMAXCONN) < 0)
        return -1;
    return g_steal_fd(&fd);
}

Listener *listener_open(const char *address, GError **error)
{
    g_autofree char *given = NULL;
    int port;
    if (!parse_address(address, &given, &port, error))
        return NULL;
    /* Clients try both of localhost's addresses, but one that is given a number tries only that. */
    const char *host = given && *given && !g_str_equal(given, "localhost") ? given : "127.0.0.1";
    g_autofree char *service = g_strdup_printf("%d", port);
    struct addrinfo *places;
    int problem =
        getaddrinfo(host, service, &(struct addrinfo){.ai_socktype = SOCK_STREAM}, &places);
    if (problem) {
        error_usage(error, "cannot listen on %s: %s", address, gai_strerror(problem));
        return NULL;
    }
    g_autoptr(Listener) listener = g_new0(Listener, 1);
    if ((listener->socket = bind_to(places)) < 0)
        error_errno(error, "cannot listen on %s", address);
    freeaddrinfo(places);
    if (listener->socket < 0)
        return NULL;

    End end = end_of(listener->socket, getsockname);
    bool everywhere = g_str_equal(end.host, "0.0.0.0") || g_str_equal(end.host, "::");
    listener->loopback = host_name_is_loopback(end.host);
    listener->host = g_strdup(listener->loopback ? end.host
                              : everywhere       ? g_get_host_name()
                                                 : host);
    listener->port = (int)g_ascii_strtoll(end.port, NULL, 10);
    return g_steal_pointer(&listener);
}

enum {
    WATCH_CANCEL,
    WATCH_SOCKET,
    WATCH_SILENT, /* And all after it. */
};

static void watch(GArray *watched, int fd)
{
    g_array_append_val(watched, ((struct pollfd){.fd = fd, .events = POLLIN}));
}

static Fd unwatch(GArray *watched, guint index)
{
    Fd fd = g_array_index(watched, struct pollfd, index).fd;
    g_array_remove_index(watched, index);
    return fd;
}

static void hand_over(Listener *listener, Fd fd)
{
    unsigned char first;
    if (recv(fd, &first, 1, MSG_PEEK | MSG_DONTWAIT) == 1)
        listener->take(fd, first == TLS_HANDSHAKE, listener->data);
    else
        close(fd);
}

static void *accept_connections(void *data)
{
    Listener *listener = data;
    g_autoptr(GArray) watched = g_array_new(false, false, sizeof(struct pollfd));
    watch(watched, cancel_fd(listener->cancel));
    watch(watched, listener->socket);
    while (!cancel_is_set(listener->cancel)) {
        if (poll((struct pollfd *)watched->data, watched->len, -1) < 0)
            continue;
        for (guint i = watched->len - 1; i >= WATCH_SILENT; i--)
            if (g_array_index(watched, struct pollfd, i).revents)
                hand_over(listener, unwatch(watched, i));
        Fd fd = accept4(listener->socket, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
        if (fd >= 0)
            watch(watched, fd);
        else if (errno == EMFILE || errno == ENFILE)
            cancel_sleep(listener->cancel, 100 * MILLISECOND);
        if (watched->len > WATCH_SILENT + MOST_SILENT)
            close(unwatch(watched, WATCH_SILENT));
    }
    while (watched->len > WATCH_SILENT)
        close(unwatch(watched, WATCH_SILENT));
    return NULL;
}

void listener_start(Listener *listener, TakeConnection take, void *data)
{
    listener->take = take;
    listener->data = data;
    listener->cancel = cancel_new(NULL);
    listener->thread = g_thread_new("listener", accept_connections, listener);
}

void listener_close(Listener *listener)
{
    if (listener->thread) {
        cancel_trigger(listener->cancel);
        g_thread_join(listener->thread);
        cancel_free(listener->cancel);
    }
    files_close(&listener->socket);
    g_free(listener->host);
    g_free(listener);
}

bool listener_is_loopback(const Listener *listener)
{
    return listener->loopback;
}

int listener_port(const Listener *listener)
{
    return listener->port;
}

const char *listener_host(const Listener *listener)
{
    return listener->host;
}
