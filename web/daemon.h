/* Carries HTTP for the server, through libmicrohttpd. */
#pragma once

#include "web/http.h"

typedef struct {
    /* Called before the body is read. Gives the most that it may hold, or else answers. */
    int64_t (*admit)(Request *request, void *data);
    void (*answer)(Request *request, void *data);
    void *data;
    const char *spool; /* A folder for large bodies. */
    /* PEM text, or NULL for plain HTTP. Must outlive the daemon. */
    const char *certificate;
    const char *key;
} DaemonSpec;

typedef struct Daemon Daemon;

Daemon *daemon_start(const DaemonSpec *spec, GError **error);
void daemon_stop(Daemon *daemon);

/* Takes an accepted connection. */
void daemon_serve(Daemon *daemon, int fd);

bool request_is_encrypted(const Request *request);

/* Whether it came from this machine, and so crossed no network. */
bool request_is_local(const Request *request);
