/* The files of every data/ folder, built into the program. */
#pragma once

#include <glib.h>

typedef struct {
    const char *path; /* From the project's root: "jobs/data/presets/coreclr.toml". */
    size_t size;
    const char *data; /* Followed by a NUL. */
} Resource;

/* Sorted by path, and ended by a NULL path. */
extern const Resource resources[];

/* NULL if there is none. */
const Resource *resources_find(const char *path);

/* The Resources whose path starts with PREFIX, in order. */
GPtrArray *resources_under(const char *prefix);
