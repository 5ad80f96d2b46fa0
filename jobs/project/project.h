/* farm.toml, read and checked. */
#pragma once

#include "base/toml.h"
#include "images/image.h"
#include "jobs/job.h"
#include "jobs/project/build_spec.h"
#include "jobs/project/definitions.h"

typedef struct {
    char *name;
    char *path;       /* Of farm.toml; absolute. NULL for a SingleProgram. */
    char *folder;     /* Of farm.toml; absolute. */
    BuildSpec *build; /* The repositories and steps; NULL if it tests existing binaries. */
    json_t *formats;  /* The [[format]] tables, or NULL. */
    Toml *document;   /* For the sections that higher layers read; NULL for a SingleProgram. */
    Presets *presets;
    Definitions *definitions;
    GPtrArray *test_groups; /* TestGroup */
    GPtrArray *exclusions;  /* Exclusion */
} Project;

/* A project in FOLDER with no tests or configs yet. */
Project *project_new(const char *folder);

/* A mistake is ERROR_USAGE, with file, line, column, cause and a suggestion. */
Project *project_load(const char *path, GError **error);

/* The folders and tarballs that its tests have as images. */
GStrv project_image_paths(const Project *project);

void project_free(Project *project);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Project, project_free)
