/* The farm's own mirror of a repository. The user's checkout is never touched. Thread-safe. */
#pragma once

#include "base/cancel.h"

typedef struct Repo Repo;

typedef struct {
    char *sha;
    char *subject;
    char *author;
    Micros time; /* When it was committed. */
} Commit;

void commit_free(Commit *commit);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Commit, commit_free)

/* Brings the mirror up to date with its origin. */
bool repo_fetch(Repo *repo, Cancel *cancel, GError **error);

/* REVISION is anything that git would take in the origin; NULL means the project's ref. */
Commit *repo_resolve(Repo *repo, const char *revision, GError **error);
