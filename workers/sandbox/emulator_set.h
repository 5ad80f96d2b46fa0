/* The emulators that a job's runs use, and the host's files that those need. */
#pragma once

#include "images/emulator.h"
#include "jobs/job.h"

typedef struct {
    Emulator *emulators[ARCH_COUNT]; /* All four of our own, or the user's one. */
    char *loader;                    /* The host's dynamic loader; NULL for a static QEMU. */
    GPtrArray *libraries;            /* Paths, each ending in the name that it is asked for by. */
} EmulatorSet;

/* Cached for the life of the process. Refuses an emulator with known defects. */
const EmulatorSet *emulator_set_get(const Job *job, Cancel *cancel, GError **error);
