/* Builds our QEMU in two cached steps: its objects, which take minutes, and then a link with the
 * hooks of images/data/qemu/, which takes seconds. */
#pragma once

#include "base/cancel.h"
#include "images/arch.h"

/* Where it is, or will be once it is built. */
char *emulator_build_path(Arch arch);

/* Does what the cache lacks, for all architectures. */
bool emulator_build(Cancel *cancel, GError **error);
