/* What a build's tests see of its commits. Wherever they may look for the project's files, they
 * find a snapshot of the commit: in the user's checkout, and in the work trees of the build, whose
 * paths programs remember. */
#pragma once

#include "jobs/build/step.h"
#include "jobs/project/project.h"

/* The cache keeps its snapshots until it is freed. */
typedef struct BuildSources {
    char *folder;         /* {source} */
    GPtrArray *paths;     /* The folders that every test is shown. */
    GPtrArray *redirects; /* Mount: see mounts_redirect(). */
    GPtrArray *held;      /* CacheEntry */
} BuildSources;

/* REPOS and SHAS have an item for each RepoSpec. Fails as checkout_update() does. */
BuildSources *build_sources_new(const Project *project, const GPtrArray *repos, const char *state,
                                const char *const *shas, Cancel *cancel, GError **error);
void build_sources_free(BuildSources *sources);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(BuildSources, build_sources_free)

/* Shows the commits that RUN is built from, at the paths where it has them checked out. */
bool build_sources_add_step(BuildSources *sources, const StepRun *run, Cancel *cancel,
                            GError **error);
