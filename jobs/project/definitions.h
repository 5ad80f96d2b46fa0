/* What farm.toml defines for all of its tests: the axes of the matrix, images and variables. */
#pragma once

#include "jobs/project/configs.h"
#include "jobs/project/fields.h"
#include "jobs/project/image_table.h"
#include "jobs/project/stress_check.h"

typedef struct {
    const char *folder; /* The project's. */
    const Presets *presets;
    ArchSet archs;             /* Empty if [matrix] names none. */
    GPtrArray *matrix_configs; /* Config: those that a test runs under unless it names its own. */
    GPtrArray *flavours;       /* Flavour */
    GStrv vars[ARCH_COUNT];    /* The user's placeholders. */
    char *emulators[ARCH_COUNT];
    Configs *configs;
    ImageTable *images;
    StressChecker *checker;
} Definitions;

/* PRESETS and FOLDER must outlive it. */
Definitions *definitions_new(const Presets *presets, const char *folder);
void definitions_free(Definitions *definitions);

/* Reads [matrix], [config.*] and [flavour.*] of ROOT, which may be NULL for their defaults. */
bool definitions_read_axes(Definitions *definitions, const Toml *root, GError **error);

/* NAME is in any case. NULL if there is no such flavour. */
const Flavour *definitions_flavour(const Definitions *definitions, const char *name);
