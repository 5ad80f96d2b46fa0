/* Reads stacks from cores, QEMU's and the kernel's, of any of the four architectures. */
#pragma once

#include "base/cancel.h"
#include "triage/evidence.h"

/* Where the files that the guest saw under one path are on this host. */
typedef struct {
    const char *guest;
    const char *host;
} PathMapping;

typedef struct {
    const char *core;
    const char *exe;             /* A host path. NULL to find it from the core. */
    const char *folder;          /* The guest's working folder, for relative paths. May be NULL. */
    const PathMapping *mappings; /* The longest match wins. The image is the one for "/". */
    size_t mapping_count;
    const char *perf_map; /* A host path that names generated code. May be NULL. */
} CoreSource;

/* A program or library that the process had loaded. */
typedef struct {
    char *guest;
    char *host;
    bool is_exe;
} CoreModule;

void core_module_free(CoreModule *module);

/* Sets EVIDENCE's threads, signal and core_cut_off, and adds a CoreModule to MODULES, unless that
 * is NULL, for each one found. A damaged file is an error, never a crash or a hang. */
bool core_read(const CoreSource *source, Evidence *evidence, GPtrArray *modules, Cancel *cancel,
               GError **error);
