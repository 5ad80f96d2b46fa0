/* Where a core is, and where to find the files that its process had loaded. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Where the files that the guest saw under one path are on this host. */
typedef struct {
    const char *guest;
    const char *host;
} PathMapping;

typedef struct {
    const char *core;            /* May be compressed. */
    const char *exe;             /* A host path. NULL to find it from the core. */
    const char *folder;          /* The guest's working folder, for relative paths. May be NULL. */
    const PathMapping *mappings; /* The longest match wins. The image is the one for "/". */
    size_t mapping_count;
    const char *perf_map; /* A host path that names generated code. May be NULL. */
    /* The core was made elsewhere, and `mappings` are a guess. Files that they lack, or have in
     * another build, are also sought beside the core and the program, on this host, and among the
     * cross compiler's libraries. */
    bool search;
    /* Where the user has the core, if `core` is only a copy: for messages, and to search beside. */
    const char *origin;
} CoreSource;
