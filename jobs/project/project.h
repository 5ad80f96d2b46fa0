/* farm.toml, read and checked. */
#pragma once

#include "base/toml.h"
#include "images/image.h"
#include "jobs/job.h"

typedef struct {
    char *name;
    Micros timeout;
    bool timeout_given; /* By the user, and so not to be scaled. */
    double weight;
    bool quarantined;
} Test;

/* A stress configuration: a preset, several joined with _, or the user's own. */
typedef struct {
    char *name;
    GStrv env;  /* NAME=value, each setting once: matrix_job() adds its other spellings. */
    GStrv args; /* For the test's program. */
    double weight;
} Config;

/* One way of building the project. There is always one; it is "default" if none is named. */
typedef struct {
    char *name;
    GStrv env;
} Flavour;

typedef struct BuildSpec BuildSpec;
typedef struct Presets Presets;
typedef struct Definitions Definitions;

typedef struct {
    char *name;
    char *path;       /* Of farm.toml; absolute. NULL for a lone program. */
    char *folder;     /* Of farm.toml; absolute. */
    BuildSpec *build; /* The repositories and steps; NULL if it tests existing binaries. */
    json_t *formats;  /* The [[format]] tables, or NULL. */
    Toml *document;   /* For the sections that higher layers read; NULL for a lone program. */
    Presets *presets;
    Definitions *definitions; /* What jobs/project/matrix.h makes cells of. */
} Project;

/* A mistake is ERROR_USAGE, with file, line, column, cause and a suggestion. */
Project *project_load(const char *path, GError **error);

/* What `farm hunt` was asked to loop. */
typedef struct {
    const char *const *command; /* Literal, but for {seed}. */
    const char *folder;         /* Absolute. */
    const char *image; /* A name from the folder's farm.toml, a root folder or tarball, or NULL. */
    const char *arch;  /* NULL for that of the program's file. */
    Micros timeout;    /* 0 for the default. */
    const char *const *env; /* NAME=value, or NAME to pass on the host's. May be NULL. */
} SingleProgram;

/* A project of one cell. With no image named, one of the host's own programs or a script runs on
 * the host's root, and any other on the default image. */
Project *project_for_program(const SingleProgram *program, GError **error);

void project_free(Project *project);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Project, project_free)
