/* Reads stacks from cores, QEMU's and the kernel's, of any of the four architectures. */
#pragma once

#include "base/cancel.h"
#include "images/arch.h"
#include "triage/evidence.h"

enum {
    CORE_HEAD_SIZE = 20
};

/* Whether a file that starts with the SIZE bytes at HEAD is a core. That takes CORE_HEAD_SIZE of
 * them. Sets ARCH, to ARCH_COUNT for a machine that core_read() refuses. */
bool core_recognise(const void *head, size_t size, Arch *arch);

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

/* A program or library that the process had loaded. */
typedef struct {
    char *guest;
    char *host;
    bool is_exe;
    char *debug_guest; /* Its separate debug file, if it has one. */
    char *debug_host;
} CoreModule;

void core_module_free(CoreModule *module);

/* Sets EVIDENCE's threads (the one that took the signal first), signal and core_cut_off; its
 * reason, if it has none, to what glibc said as it aborted; and adds a CoreModule to MODULES,
 * unless that is NULL, for each one found. A damaged file is an error, never a crash or a hang. An
 * `exe` that the core is not of is ERROR_USAGE. */
bool core_read(const CoreSource *source, Evidence *evidence, GPtrArray *modules, Cancel *cancel,
               GError **error);

/* Writes to PATH a plain copy of the core with what debuggers need and QEMU leaves out: the list of
 * mapped files, their headers, and the failing thread first. Adds to MODULES as core_read() does.
 */
bool core_restore(const CoreSource *source, const char *path, GPtrArray *modules, Cancel *cancel,
                  GError **error);
