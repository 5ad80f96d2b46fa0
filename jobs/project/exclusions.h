/* The `exclude` list of [matrix]. */
#pragma once

#include "jobs/project/definitions.h"

/* Cells that are left out. A NULL list of globs matches every name. */
typedef struct {
    ArchSet archs;
    GStrv tests;
    GStrv configs;
    GStrv flavours;
} Exclusion;

void exclusion_free(Exclusion *exclusion);

/* Adds an Exclusion to EXCLUSIONS for each item. Its names are checked against DEFINITIONS and
 * TEST_GROUPS. */
bool exclusions_read(const Definitions *definitions, const GPtrArray *test_groups, const Toml *root,
                     GPtrArray *exclusions, GError **error);
