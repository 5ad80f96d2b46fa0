/* Describes a machine to libvirt. */
#pragma once

#include "images/kernel.h"

enum {
    MOST_EXPORTS = 24 /* Each takes one of the machine's 32 device slots. */
};

typedef struct {
    Arch arch;
    const char *cpu; /* As QEMU's -cpu takes it; NULL for the default. */
    const char *uri; /* NULL for the embedded driver. */
    int64_t memory;  /* For its runs, in bytes. */
    const char *const *exports;
} VmSpec;

/* The domain is named after FOLDER, writes its console to FOLDER/console, and connects its port to
 * the socket FOLDER/port. It has no disk and no network. */
char *domain_xml(const VmSpec *spec, const Kernel *kernel, const char *folder, bool kvm);
