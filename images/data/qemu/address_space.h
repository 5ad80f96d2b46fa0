/* Lays out the guest's address space as ThreadSanitizer needs it on AArch64. */
#pragma once

#include "hooks.h"

/* The address, in hexadecimal, from which the guest's libraries and stacks are mapped. QEMU's own
 * choice for a limited address space, a third of the way up, is inside the sanitizer's shadow. */
#define HOOK_MMAP_BASE HOOK_PREFIX "MMAP_BASE"

/* To be called before the program is loaded. */
void address_space_prepare(void);
