#pragma once

#include <git2/types.h>
#include <glib.h>

#include "base/clock.h"

typedef struct {
    char *sha;
    char *subject;
    char *author;
    Micros time; /* When it was committed. */
} Commit;

void commit_free(Commit *commit);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Commit, commit_free)

Commit *commit_describe(git_commit *commit);
Micros commit_time(const git_commit *commit);
