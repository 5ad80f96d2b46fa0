/* What a virtual machine boots: Debian 12's kernel, and an initramfs around our programs. */
#pragma once

#include "base/cancel.h"
#include "images/arch.h"

typedef struct {
    char *vmlinux;
    char *initramfs; /* Has /init, /agent, and in /modules the drivers to load, in the order of
                        their names. */
} Kernel;

/* INIT and AGENT are static programs for ARCH. Downloads the kernel if the cache lacks it. */
Kernel *kernel_get(Arch arch, const char *init, const char *agent, Cancel *cancel, GError **error);
void kernel_free(Kernel *kernel);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Kernel, kernel_free)

/* Whether kernel_get() would download nothing. */
bool kernel_is_ready(Arch arch);
