/* A project's cells, and the job that runs each of them on a build. Thread-safe. */
#pragma once

#include "jobs/project/project.h"
#include "jobs/project/revision_files.h"

/* As given on the command line. A NULL list keeps everything, and tests are globs. A config may be
 * any preset, even one that the matrix lacks. */
typedef struct {
    GStrv archs;
    GStrv configs;
    GStrv flavours;
    GStrv tests;
} CellFilter;

/* The Variants that FILTER keeps. A name that the project lacks is ERROR_USAGE. */
GArray *matrix_variants(const Project *project, const CellFilter *filter, GError **error);

/* A variant's Cells. Tests may be found among FILES, which is NULL if there are none yet. */
GArray *matrix_cells(Project *project, Variant variant, const RevisionFiles *files,
                     const CellFilter *filter, GError **error);

/* The set of the names of the tests in FILES, excluded or not, and of those that are split. */
GHashTable *matrix_test_names(const Project *project, Variant variant, const RevisionFiles *files,
                              GError **error);

/* The cell with these names; ERROR_NOT_FOUND if the project or FILES no longer has it. */
bool matrix_find(Project *project, const char *test, Arch arch, const char *config,
                 const char *flavour, const RevisionFiles *files, Cell *cell, GError **error);

/* NULL if there is none. */
const Flavour *matrix_flavour(const Project *project, const char *name);

/* The user's QEMU; NULL for ours. */
const char *matrix_emulator(const Project *project, Arch arch);

EngineKind cell_engine(const Cell *cell);
const ImageSpec *cell_image(const Cell *cell);

/* The unsealed job of CELL, on IMAGE and FILES. To show a job before they are made,
 * either may be NULL. */
Job *matrix_job(const Project *project, const Cell *cell, const Image *image,
                const RevisionFiles *files, GError **error);

/* The test's timeout or, if the user gave none, the one that its build system or runtime has. */
Micros matrix_timeout(const Cell *cell, const RevisionFiles *files);

/* Why JOB would not really test CELL: its build ignores the stress mode, or lacks the program.
 * NULL if it would. */
char *matrix_why_untestable(const Cell *cell, const RevisionFiles *files, const Job *job);
