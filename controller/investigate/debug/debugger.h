/* Points gdb at a guest's program, libraries and debug files, and at none of the host's. */
#pragma once

#include <glib.h>

typedef struct {
    const char *gdb;  /* NULL for gdb-multiarch, which knows all four architectures. */
    const char *exe;  /* On this host, as are all the paths here. */
    const char *root; /* What the guest saw as "/". */
    const char *const *library_folders; /* For libraries that `root` lacks. May be NULL. */
    /* Pairs, of a folder that debug information names and the one to read instead. May be NULL. */
    const char *const *source_moves;
    const char *core;
    const char *remote;       /* In place of `core`: a gdb stub's socket, or HOST:PORT. */
    const char *const *extra; /* More arguments for gdb. May be NULL. */
} DebuggerSpec;

GStrv debugger_command(const DebuggerSpec *spec);
