/* Serves a timeline to a debugger, in gdb's remote protocol. Registers and memory cannot be
 * written, since the run would no longer be the one that failed. */
#pragma once

#include "workers/debug/gdb_target.h"

/* Returns when the debugger on SOCKET has gone. Fails if the replay does. */
bool gdb_server_serve(const GdbTarget *target, int socket, GError **error);
