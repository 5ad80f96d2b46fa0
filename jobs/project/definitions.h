/* The inside of a project: what farm.toml says about its cells. For the jobs layer alone. */
#pragma once

#include "jobs/project/configs.h"
#include "jobs/project/image_table.h"
#include "jobs/project/matrix.h"
#include "jobs/project/placeholders.h"
#include "jobs/project/stress_check.h"
#include "jobs/project/test_group.h"

/* Cells that are left out. A NULL list of globs matches every name. */
typedef struct {
    ArchSet archs;
    GStrv tests;
    GStrv configs;
    GStrv flavours;
} Exclusion;

struct Definitions {
    ArchSet archs;          /* Empty if the matrix is silent. */
    GPtrArray *listed;      /* Config: the matrix's. */
    GPtrArray *flavours;    /* Flavour */
    GPtrArray *exclusions;  /* Exclusion */
    GPtrArray *entries;     /* Entry */
    GStrv vars[ARCH_COUNT]; /* The user's placeholders. */
    char *emulators[ARCH_COUNT];
    Configs *configs;
    ImageTable *images;
    StressChecker *checker;
};

/* A project in FOLDER with no tests or configs yet. */
Project *project_new(const char *folder);

/* Reads [matrix], [config.*] and [flavour.*] of ROOT, which may be NULL for their defaults. */
bool suite_read_axes(Project *project, const Toml *root, GError **error);

/* Reads the matrix's excludes, once the tests are known. */
bool suite_read_exclusions(Project *project, const Toml *root, GError **error);

Definitions *suite_new(const Presets *presets, const char *folder);
void suite_free(Definitions *definitions);

Placeholders suite_placeholders(const Project *project, Variant variant, const char *build);

/* Whether any of GLOBS matches NAME, in any case. */
bool suite_matches(GStrv globs, const char *name);
