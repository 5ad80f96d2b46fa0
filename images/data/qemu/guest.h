/* QEMU's own headers, for the guest architecture that is being linked. Every C file here includes
 * this first, so that link-qemu.sh can precompile it. */
#ifndef FARM_GUEST_H
#define FARM_GUEST_H

/* clang-format off */
#include "qemu/osdep.h"
#include "qemu.h"
#include "user-internals.h"
#include "user-mmap.h"
#include "signal-common.h"
#include "loader.h"
#include "accel/tcg/internal-common.h"
#include "exec/exec-all.h"
#include "exec/page-protection.h"
#include "exec/tb-flush.h"
#include "exec/translation-block.h"
#include "qemu/guest-random.h"
#include "tcg/tcg.h"
#include "user/cpu_loop.h"
#include "user/page-protection.h"
#include "user/safe-syscall.h"
/* clang-format on */

/* Declares __wrap_NAME, which takes the calls that QEMU makes to NAME from its other files, and
 * __real_NAME. They have NAME's own type, so a change to that in QEMU fails the build. */
#define WRAP(name) __typeof__(name) __real_##name, __wrap_##name

#endif
