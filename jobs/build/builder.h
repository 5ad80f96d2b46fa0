/* Builds commits, step by step, and caches what it built. Safe from many threads and processes. */
#pragma once

#include "jobs/build/remote_build.h"
#include "jobs/git/repo.h"
#include "jobs/project/matrix.h"

typedef struct Builder Builder;
typedef struct BuildSources BuildSources;

/* PROJECT must have a [build], and outlive the builder. Mirrors, checkouts and builds go in
 * STATE, the project's .farm. Does not fetch. */
Builder *builder_new(const Project *project, const char *state, GError **error);
void builder_free(Builder *builder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Builder, builder_free)

/* Has RUNNER, which is not copied, run the steps marked `on_workers`; NULL runs them here. */
void builder_set_remote_runner(Builder *builder, const RemoteBuildRunner *runner);

/* The project's main repository. */
Repo *builder_repo(Builder *builder);

/* The repository of the RepoSpec with this index. */
Repo *builder_source(Builder *builder, unsigned index);

/* repo_fetch(), for every repository. */
bool builder_fetch(Builder *builder, Cancel *cancel, GError **error);

/* Changes when something is installed on the host that may cure a failed build. */
Hash builder_installed(void);

/* NAME=sha for each of the other repositories, to build with the commit SHA. If SHA is the tip of
 * the project's ref or descends from it, these are their tips. Otherwise they are the commits that
 * were current on SHA's date. */
GStrv builder_revisions(Builder *builder, const char *sha, GError **error);

/* The cache keeps its folders until it is freed. */
typedef struct {
    char *folder;    /* {build}; NULL if the build failed. */
    GStrv also;      /* Other folders that its files may name: each step's output, the source. */
    char *problem;   /* Why it failed, as a phrase. */
    char *log;       /* The path of its log. */
    GStrv revisions; /* NAME=sha, for each other repository that went into it. */
    Micros time;     /* What it took when it was built. */
    bool cached;     /* Nothing had to be built this time. */
    bool prebuilt;   /* It was registered or fetched. */
    bool host_fault; /* The problem seems to be the host's, and not the commit's. */
    BuildSources *sources; /* Set whenever `folder` is. */
    GPtrArray *held;       /* CacheEntry */
} Build;

void build_free(Build *build);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Build, build_free)

/* Valid for as long as BUILD is. Empty if it failed. */
RevisionFiles build_files(const Build *build);

/* A build that fails or times out is a result. NULL means that the farm failed, or cancelled. */
Build *builder_build(Builder *builder, const char *sha, Variant variant, Cancel *cancel,
                     GError **error);

typedef enum {
    EFFORT_BUILD,
    EFFORT_FETCH, /* Only what is cached, registered or can be fetched. */
    EFFORT_LOOK,  /* Only what is cached or registered. */
} BuildEffort;

typedef struct {
    const char *sha;
    Variant variant;
    const char *const *revisions; /* In place of builder_revisions(); may be NULL. */
    const char *tests_at; /* The commit that steps marked `tests` are built from; or NULL. */
    BuildEffort effort;   /* ERROR_NOT_FOUND if it would take more. */
} BuildRequest;

Build *builder_request(Builder *builder, const BuildRequest *asked, Cancel *cancel, GError **error);

/* Copies the folder or archive at PATH into the cache, to be used as the build of a commit. */
bool builder_register(Builder *builder, const char *sha, Variant variant, const char *path,
                      GError **error);
