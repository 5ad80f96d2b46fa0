/* What the files that work on a mirror share. */
#pragma once

#include <git2.h>

#include "base/error.h"
#include "base/process.h"
#include "jobs/git/repo.h"

struct Repo {
    char *origin;
    char *label; /* The origin without any password, for messages. */
    char *ref;
    char *mirror;
    GMutex lock; /* Over `git` and everything that is looked up in it. */
    git_repository *git;
    int out_of_reach; /* The last fetch failed, and that has been said. */
};

G_DEFINE_AUTOPTR_CLEANUP_FUNC(git_commit, git_commit_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(git_diff, git_diff_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(git_index, git_index_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(git_object, git_object_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(git_repository, git_repository_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(git_signature, git_signature_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(git_tree, git_tree_free)

/* Fails with WHAT, the repository and libgit2's last message. */
#define repo_fail(repo, error, what) (repo_format_error(repo, error, what), error_false())
void repo_format_error(const Repo *repo, GError **error, const char *what);

/* The caller holds the lock. NULL if the mirror lacks it. */
git_commit *repo_lookup(Repo *repo, const char *sha, GError **error);
Micros commit_time(const git_commit *commit);
Commit *commit_describe(git_commit *commit);

/* Runs the git program in FOLDER, and gives its output less the last newline. ENV may be NULL. */
char *repo_git(const char *folder, const char *const *env, const char *const *arguments,
               Cancel *cancel, GError **error);
bool repo_git_check(const char *folder, const char *const *arguments, Cancel *cancel,
                    GError **error);

/* What git answers in the origin; NULL if it fails there, or the origin is a URL. */
char *repo_ask_origin(const Repo *repo, const char *const *arguments);

/* Where the origin was cloned from; NULL if it is a URL, or has no remote. */
char *repo_upstream(const Repo *repo);
