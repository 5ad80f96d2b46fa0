/* The HTTP server: the dashboard, and whatever else is mounted on it. */
#pragma once

#include "web/http.h"

#define SERVER_DEFAULT_ADDRESS "127.0.0.1:8420"

/* Answers REQUEST with one of the reply_ functions, or fails, which sends the error. It may block:
 * each connection has a thread of its own. */
typedef bool (*Handler)(Request *request, void *data, GError **error);

/* Requests whose path starts with PREFIX. They reach the handler only with the farm's token, as
 * "Authorization: Bearer TOKEN". */
typedef struct {
    const char *prefix;
    Handler handler;
    void *data;
    int64_t (*largest_body)(const Request *request);
} Endpoint;

typedef struct {
    const char *state; /* The .farm folder. */
    const char *title; /* The project's name, or NULL. */
    /* HOST:PORT, [HOST]:PORT, or PORT alone for loopback. Port 0 takes a free one. */
    const char *listen;
    /* PEM files. With neither, an address beyond loopback gets a self-signed certificate, kept in
     * STATE/tls.crt. */
    const char *certificate;
    const char *key;
    /* Ended by one with no prefix; may be NULL. Must outlive the server. */
    const Endpoint *endpoints;
} ServerOptions;

typedef struct Server Server;

/* Writes STATE/token, unless it is there already, and then listens. */
Server *server_start(const ServerOptions *options, GError **error);

/* Waits for the handlers that are running. */
void server_stop(Server *server);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Server, server_stop)

/* "http://127.0.0.1:8420" */
const char *server_url(const Server *server);

/* A URL that signs a browser in. It holds the token, so it does not belong in a log. */
char *server_sign_in_link(const Server *server);
