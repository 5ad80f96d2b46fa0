/* The farm's own mirror of a repository. The user's checkout is only ever read. A commit that has
 * been in the mirror stays there, whatever becomes of its branch. Thread-safe. */
#pragma once

#include "base/cancel.h"
#include "base/error.h"
#include "jobs/git/commit.h"

typedef struct Repo Repo;

/* ORIGIN is a URL, or the absolute path of any folder in a repository. Makes the folder MIRROR if
 * need be, but does not fetch. */
Repo *repo_open(const char *origin, const char *ref, const char *mirror, GError **error);
void repo_free(Repo *repo);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Repo, repo_free)

/* Brings the mirror up to date. If the origin is out of reach but has been fetched before, says so
 * and succeeds. */
bool repo_fetch(Repo *repo, Cancel *cancel, GError **error);

/* If the origin is a shallow clone, fetches the rest of its history from where it was cloned. Like
 * repo_fetch(), it succeeds with a notice if that is out of reach. */
bool repo_deepen(Repo *repo, Cancel *cancel, GError **error);

/* REVISION is anything that git would take in the origin; NULL means the project's ref.
 * ERROR_USAGE if there is no such commit. */
Commit *repo_resolve(Repo *repo, const char *revision, GError **error);

/* The head of a GitHub pull request or GitLab merge request, fetched from the origin or, if that is
 * a checkout, from its remotes. */
Commit *repo_fetch_pull(Repo *repo, int number, Cancel *cancel, GError **error);

/* A new commit: BASE with the diff or mailbox in the file PATCH. The same two always give the same
 * commit. ERROR_USAGE if it does not apply. */
Commit *repo_apply_patch(Repo *repo, const char *base, const char *patch, GError **error);

/* A new commit: TIP with the commit SHA undone. ERROR_USAGE if that does not apply cleanly. */
Commit *repo_revert(Repo *repo, const char *sha, const char *tip, GError **error);

/* A new commit: OTHER merged into BASE. ERROR_USAGE if they conflict. */
Commit *repo_merge(Repo *repo, const char *base, const char *other, GError **error);

/* Whether the commit SHA is ANCESTOR or descends from it. False if either is unknown. */
bool repo_contains(Repo *repo, const char *sha, const char *ancestor);

typedef enum {
    REFS_BRANCHES, /* Those of a checkout's remotes too. */
    REFS_TAGS,
} RefKind;

/* The names of those that contain the commit SHA, oldest first. */
GStrv repo_refs_containing(Repo *repo, const char *sha, RefKind kind, GError **error);

/* The top of the checkout that FOLDER is in. ERROR_USAGE if there is none. */
char *repo_top_of(const char *folder, GError **error);

/* The files of the checkout at TOP that git neither tracks nor ignores, and PATH too if git ignores
 * it. All are given from TOP. */
GStrv repo_untracked(const char *top, const char *path, GError **error);

/* All that the checkout at TOP has and git does not track, from TOP. A folder with no tracked file
 * in it is given as a whole. */
GStrv repo_untracked_and_ignored(const char *top, Cancel *cancel, GError **error);

/* The top of the origin's work tree; NULL if the origin is bare, or a URL. */
const char *repo_checkout(const Repo *repo);

const char *repo_origin(const Repo *repo);
const char *repo_ref(const Repo *repo);

/* The SHA that REF names now in the repository at FOLDER, with no fetch. NULL if git cannot tell.
 */
char *repo_peek(const char *folder, const char *ref);

/* The rest is for the other modules of jobs/git/. */

const char *repo_mirror(const Repo *repo); /* Its folder. */

/* libgit2 is not thread-safe. Hold the lock while using repo_libgit2(), repo_lookup() or any object
 * that came from them. */
GMutexLocker *repo_lock(Repo *repo);
git_repository *repo_libgit2(const Repo *repo);

/* NULL if the mirror lacks the commit. */
git_commit *repo_lookup(Repo *repo, const char *sha, GError **error);

/* Sets ERROR to "cannot WHAT ORIGIN: " and libgit2's last message, and yields false. */
#define repo_fail(repo, error, what) (repo_format_error(repo, error, what), error_false())
void repo_format_error(const Repo *repo, GError **error, const char *what);

/* The output of a git command that is run in the origin; NULL if it fails, or the origin is a URL.
 */
char *repo_ask_origin(const Repo *repo, const char *const *arguments);

/* Where the origin was cloned from; NULL if it is a URL, or has no remote. */
char *repo_upstream(const Repo *repo);
