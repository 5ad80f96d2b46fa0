/* The files of a commit, as an entry of the build cache that tests can read while the checkouts
 * move on. A snapshot is made of hard links, so commits share the files that they have in common.
 */
#pragma once

#include "jobs/build/cache.h"
#include "jobs/git/repo.h"

typedef struct {
    const char *state;
    Repo *repo;
    const char *name; /* Of the repository. */
    const char *sha;
    bool submodules;
} SnapshotSpec;

/* The commit's files, with no .git. The entry is shared. Fails as checkout_update() does. */
CacheEntry *snapshot_of_commit(const SnapshotSpec *spec, Cancel *cancel, GError **error);

/* SNAPSHOT with the untracked files of the user's checkout at TOP, as they are now, and with the
 * folder PROJECT if that is in TOP. Where both have a file, the commit's is used. Adds to REDIRECTS
 * what shows this in place of TOP. */
CacheEntry *snapshot_with_untracked(const char *state, const CacheEntry *snapshot, const char *top,
                                    const char *project, GPtrArray *redirects, Cancel *cancel,
                                    GError **error);
