/* A listening socket. One port takes both TLS and plain HTTP, so that somebody who leaves out the
 * "s" gets an answer, and not a broken connection. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct Listener Listener;

/* ADDRESS is as ServerOptions has it. */
Listener *listener_open(const char *address, GError **error);
void listener_close(Listener *listener);

bool listener_is_loopback(const Listener *listener);
int listener_port(const Listener *listener);

/* The name or address by which to reach it, without brackets. */
const char *listener_host(const Listener *listener);

/* Calls TAKE, on a thread of its own, with each connection once it has begun to speak. */
typedef void (*TakeConnection)(int fd, bool tls, void *data);
void listener_start(Listener *listener, TakeConnection take, void *data);

/* Whether both ends are on this machine. */
bool connection_is_local(int fd);
