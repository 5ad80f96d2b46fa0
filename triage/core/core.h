/* Reads stacks from cores, QEMU's and the kernel's, of any of the four architectures. */
#pragma once

#include "base/cancel.h"
#include "images/arch.h"
#include "triage/core/source.h"
#include "triage/evidence.h"

enum {
    CORE_HEAD_SIZE = 20
};

/* Whether a file that starts with the SIZE bytes at HEAD is a core. That takes CORE_HEAD_SIZE of
 * them. Sets ARCH, to ARCH_COUNT for a machine that core_read() refuses. */
bool core_recognise(const void *head, size_t size, Arch *arch);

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
