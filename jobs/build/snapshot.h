/* The files of a commit, as an entry of the build cache that tests can read while the checkouts
 * move on. A snapshot is made of hard links, so commits share the files that they have in common.
 */
#pragma once

#include "jobs/build/cache.h"
#include "jobs/git/repo.h"

/* The name of their work tree, in STATE/trees. */
#define SNAPSHOT_TREE "source"

typedef struct {
    const char *state;
    Repo *repo;
    const char *name; /* Of the repository. */
    const char *sha;
    bool submodules;
} SnapshotSpec;

/* The commit's files, with no .git. The entry is shared. Fails as checkout_update() does. */
CacheEntry *snapshot_of_commit(const SnapshotSpec *spec, Cancel *cancel, GError **error);

typedef struct {
    const char *state;
    const char *top;     /* Of the user's checkout. */
    const char *project; /* The folder of farm.toml. */
    /* Paths of image tarballs. They are known by their ctime, which a hard link would change. */
    const char *const *images;
} UntrackedSpec;

/* SNAPSHOT with the untracked files of the checkout, as they are now, and with the project's folder
 * if that is in the checkout. Where both have a file, the commit's is used. Adds to REDIRECTS what
 * shows this in place of the checkout. */
CacheEntry *snapshot_with_untracked(const UntrackedSpec *spec, const CacheEntry *snapshot,
                                    GPtrArray *redirects, Cancel *cancel, GError **error);
