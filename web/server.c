/* Decides who may ask what, and passes each request on.
 *
 * A browser lets any page send requests here, so being on loopback proves little. A page that has
 * pointed its own name at this machine is caught by its Host; one that posts or fetches, by its
 * Origin; and one that embeds, by the headers on every answer. */
#include "web/server.h"

#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "base/hash.h"
#include "base/host.h"
#include "base/units.h"
#include "web/daemon.h"
#include "web/dashboard.h"
#include "web/listener.h"
#include "web/page.h"
#include "web/secrets.h"

static const int64_t largest_form = MIB;

struct Server {
    char *state;
    char *url;
    char *token;
    /* Browsers send a cookie to every port of a host, so it is not the token itself. */
    char *cookie_name;
    Hash cookie;
    char *certificate;
    char *key;
    const Endpoint *endpoints;
    Dashboard *dashboard;
    Listener *listener;
    bool loopback;
    Daemon *plain;
    Daemon *encrypted; /* NULL without a certificate. */
};

static const Endpoint *find_endpoint(const Server *server, const Request *request)
{
    for (const Endpoint *endpoint = server->endpoints; endpoint && endpoint->prefix; endpoint++)
        if (g_str_has_prefix(request_path(request), endpoint->prefix))
            return endpoint;
    return NULL;
}

static bool has_token(const Server *server, const Request *request)
{
    static const char scheme[] = "Bearer ";
    const char *header = request_header(request, "Authorization");
    return header && g_ascii_strncasecmp(header, scheme, strlen(scheme)) == 0 &&
           secrets_match(server->token, header + strlen(scheme));
}

static bool is_signed_in(const Server *server, const Request *request)
{
    return has_token(server, request) ||
           secrets_match(server->cookie.hex, request_cookie(request, server->cookie_name));
}

static bool only_reads(const Request *request)
{
    return g_str_equal(request_method(request), "GET") ||
           g_str_equal(request_method(request), "HEAD");
}

/* Beyond loopback any name will do, since nothing is told there without the token. */
static bool host_is_ours(const Server *server, const char *header)
{
    if (!header || strpbrk(header, "@/\\?#"))
        return false;
    g_autofree char *url = g_strconcat("http://", header, NULL);
    g_autofree char *host = NULL;
    return g_uri_split_network(url, G_URI_FLAGS_NONE, NULL, &host, NULL, NULL) &&
           (!server->loopback || host_name_is_loopback(host));
}

static bool comes_from_elsewhere(const Server *server, const Request *request)
{
    const char *origin = request_header(request, "Origin");
    const char *site = request_header(request, "Sec-Fetch-Site");
    g_autofree char *ours = g_strconcat(request_is_encrypted(request) ? "https://" : "http://",
                                        request_header(request, "Host"), NULL);
    if (origin)
        return g_ascii_strcasecmp(origin, ours) != 0;
    /* A browser names the origin of all that it posts. */
    if (!only_reads(request))
        return !has_token(server, request) && is_signed_in(server, request);
    return site && !g_str_equal(site, "same-origin") && !g_str_equal(site, "none") &&
           g_strcmp0(request_header(request, "Sec-Fetch-Dest"), "document") != 0;
}

/* Trades the token in a URL for a cookie, and sends the browser on without it. */
static void sign_in(const Server *server, Request *request)
{
    g_autoptr(json_t) rest = json_deep_copy(request_parameters(request));
    json_object_del(rest, "token");
    /* With one slash, since two would name another host. */
    const char *path = request_path(request);
    g_autofree char *escaped = g_uri_escape_string(path + strspn(path, "/"), "/", false);
    g_autofree char *query = url_query(rest);
    g_autofree char *location = g_strconcat("/", escaped, query, NULL);
    g_autofree char *cookie = g_strdup_printf(
        "%s=%s; Path=/; Max-Age=31536000; HttpOnly; SameSite=Lax%s", server->cookie_name,
        server->cookie.hex, request_is_encrypted(request) ? "; Secure" : "");
    reply_redirect(request, location);
    reply_header(request, "Set-Cookie", cookie);
}

static void ask_for_tls(Request *request)
{
    g_autofree char *home = g_strconcat("https://", request_header(request, "Host"), "/", NULL);
    g_autofree char *message =
        g_strconcat("from another machine, use ", home, " and the farm's token", NULL);
    const char *accepted = request_header(request, "Accept");
    if (accepted && strstr(accepted, "text/html"))
        reply_redirect(request, home);
    else
        reply_problem(request, HTTP_UNAUTHORIZED, message);
}

static int64_t admit(Request *request, void *data)
{
    const Server *server = data;
    const Endpoint *endpoint = find_endpoint(server, request);
    const char *offered = json_get_text(request_parameters(request), "token");

    if (!host_is_ours(server, request_header(request, "Host")))
        reply_problem(request, HTTP_FORBIDDEN, "this server does not answer to that host name");
    else if (!request_is_encrypted(request) && !server->loopback && !request_is_local(request))
        ask_for_tls(request);
    else if (comes_from_elsewhere(server, request))
        reply_problem(request, HTTP_FORBIDDEN, "other web pages may not use this server");
    else if (endpoint && !has_token(server, request))
        reply_problem(request, HTTP_UNAUTHORIZED,
                      "the token is not the one in the controller's .farm/token");
    else if (offered && only_reads(request) && secrets_match(server->token, offered))
        sign_in(server, request);
    else if (!is_signed_in(server, request) &&
             (offered || !server->loopback || !only_reads(request)) && !dashboard_is_asset(request))
        dashboard_ask_for_token(request);
    return endpoint ? endpoint->largest_body(request) : largest_form;
}

static void answer(Request *request, void *data)
{
    const Server *server = data;
    const Endpoint *endpoint = find_endpoint(server, request);
    g_autoptr(GError) error = NULL;
    if (!endpoint)
        dashboard_answer(server->dashboard, request, is_signed_in(server, request));
    else if (!endpoint->handler(request, endpoint->data, &error))
        reply_problem(request, http_status_of(error), error->message);
}

static void take_connection(int fd, bool tls, void *data)
{
    const Server *server = data;
    Daemon *daemon = tls ? server->encrypted : server->plain;
    if (daemon)
        daemon_serve(daemon, fd);
    else
        close(fd);
}

static bool find_certificate(Server *server, const ServerOptions *options, GError **error)
{
    if (!options->certificate != !options->key)
        return error_usage(error, "TLS needs both a certificate and its key");
    if (options->certificate)
        return (server->certificate = files_read(options->certificate, MIB, NULL, error)) &&
               (server->key = files_read(options->key, MIB, NULL, error));
    return server->loopback || secrets_certificate(server->state, listener_host(server->listener),
                                                   &server->certificate, &server->key, error);
}

Server *server_start(const ServerOptions *options, GError **error)
{
    g_autoptr(Server) server = g_new0(Server, 1);
    server->state = g_strdup(options->state);
    server->endpoints = options->endpoints;
    if (!(server->dashboard = dashboard_open(options->state, options->title, error)) ||
        !(server->token = secrets_token(options->state, error)) ||
        !(server->listener = listener_open(options->listen, error)))
        return NULL;
    server->loopback = listener_is_loopback(server->listener);

    DaemonSpec spec = {.admit = admit, .answer = answer, .data = server, .spool = server->state};
    if (!find_certificate(server, options, error) || !(server->plain = daemon_start(&spec, error)))
        return NULL;
    spec.certificate = server->certificate;
    spec.key = server->key;
    if (spec.certificate && !(server->encrypted = daemon_start(&spec, error)))
        return NULL;

    int port = listener_port(server->listener);
    server->url = g_uri_join(G_URI_FLAGS_NONE, spec.certificate ? "https" : "http", NULL,
                             listener_host(server->listener), port, "", NULL, NULL);
    server->cookie_name = g_strdup_printf("farm-%d", port);
    server->cookie = hash_strings((const char *const[]){"cookie", server->token, NULL});
    listener_start(server->listener, take_connection, server);
    return g_steal_pointer(&server);
}

void server_stop(Server *server)
{
    g_clear_pointer(&server->listener, listener_close);
    g_clear_pointer(&server->plain, daemon_stop);
    g_clear_pointer(&server->encrypted, daemon_stop);
    g_clear_pointer(&server->dashboard, dashboard_close);
    g_free(server->state);
    g_free(server->url);
    g_free(server->token);
    g_free(server->cookie_name);
    g_free(server->certificate);
    g_free(server->key);
    g_free(server);
}

const char *server_url(const Server *server)
{
    return server->url;
}

char *server_sign_in_link(const Server *server)
{
    g_autofree char *token = g_uri_escape_string(server->token, NULL, false);
    return g_strconcat(server->url, "/?token=", token, NULL);
}
