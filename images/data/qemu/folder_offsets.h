/* A position in one of ext4's folders is a hash. A 32-bit process gets only its top half, but QEMU
 * passes on all 64 bits, so readdir() fails in a guest that lacks large-file support. */
#pragma once

#include "machine.h"

/* After a system call of a plain run that has given RESULT. Exact runs have positions of their own.
 */
void folder_offsets_mend(const GuestCall *call, abi_long result);
