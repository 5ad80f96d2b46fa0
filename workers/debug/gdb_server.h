/* Serves a timeline to a debugger, in gdb's remote protocol. Registers and memory cannot be
 * written, since the run would no longer be the one that failed. */
#pragma once

#include "images/arch.h"
#include "workers/debug/timeline.h"

/* A place that `monitor goto NAME` jumps to. */
typedef struct {
    char *name;
    char *description;
    Landmark at;
} Bookmark;

typedef struct {
    Timeline *timeline;
    Arch arch;
    const GPtrArray *bookmarks; /* Bookmark */
    Cancel *cancel;
} GdbServerSpec;

/* Returns when the debugger on SOCKET has gone. Fails if the replay does. */
bool gdb_server_serve(const GdbServerSpec *spec, int socket, GError **error);
