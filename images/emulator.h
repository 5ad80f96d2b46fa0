/* User-mode QEMU: the one that farm builds, or one that the user names. */
#pragma once

#include "base/cancel.h"
#include "images/arch.h"

typedef struct {
    char *path;
    char *version; /* "10.0.13" */
    bool hooks;    /* Is our own build, with images/data/qemu/ linked in. Only that can steer. */
    GStrv defects; /* A sentence for each defect that fails correct programs. */
    GStrv quirks;  /* And for each defect that runtimes tolerate. */
} Emulator;

/* The QEMU at PATH (a bare name is looked up in $PATH) or, if that is NULL, our own, which is built
 * if the cache lacks it. Either is checked for the known defects once, and the answer cached. */
Emulator *emulator_get(Arch arch, const char *path, Cancel *cancel, GError **error);
void emulator_free(Emulator *emulator);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Emulator, emulator_free)

/* Whether emulator_get() would find our own without building it. */
bool emulator_is_built(void);

/* The path of the small static program that emulators are checked with. */
char *emulator_probe_program(Arch arch);
