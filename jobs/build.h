/* Builds commits, step by step, and caches what it built. Safe from many threads and processes. */
#pragma once

#include "jobs/matrix.h"
#include "jobs/repo.h"

typedef struct Builder Builder;

/* PROJECT must have a build recipe, and outlive the builder. Mirrors, checkouts and builds go in
 * STATE, the project's .farm. Does not fetch. */
Builder *builder_new(const Project *project, const char *state, GError **error);
void builder_free(Builder *builder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Builder, builder_free)

/* The project's main repository. */
Repo *builder_repo(Builder *builder);

typedef struct {
    char *folder;    /* {build}; NULL if the build failed. */
    GStrv also;      /* Other folders that its files may name: each step's own output. */
    char *problem;   /* Why it failed, as a phrase. */
    char *log;       /* The path of its log. */
    GStrv revisions; /* NAME=sha, for each other repository that went into it. */
    Micros time;     /* What it took when it was built. */
    bool cached;     /* Nothing had to be built this time. */
} Build;

void build_free(Build *build);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Build, build_free)

/* A build that fails or times out is a result. NULL means that the farm failed, or cancelled. */
Build *builder_build(Builder *builder, const char *sha, Variant variant, Cancel *cancel,
                     GError **error);
