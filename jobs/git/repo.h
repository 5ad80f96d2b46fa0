/* The farm's own mirror of a repository. The user's checkout is only ever read. A commit that has
 * been in the mirror stays there, whatever becomes of its branch. Thread-safe. */
#pragma once

#include "base/cancel.h"

/* Starts a command line. Under a git hook, these would point git at the user's repository. */
#define WITHOUT_GIT_VARIABLES                                                                      \
    "env", "-uGIT_DIR", "-uGIT_WORK_TREE", "-uGIT_INDEX_FILE", "-uGIT_COMMON_DIR",                 \
        "-uGIT_OBJECT_DIRECTORY", "-uGIT_QUARANTINE_PATH", "-uGIT_ALTERNATE_OBJECT_DIRECTORIES"

typedef struct Repo Repo;

typedef struct {
    char *sha;
    char *subject;
    char *author;
    Micros time; /* When it was committed. */
} Commit;

void commit_free(Commit *commit);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Commit, commit_free)

/* ORIGIN is a URL, or the absolute path of any folder in a repository. Makes the folder MIRROR if
 * need be, but does not fetch. */
Repo *repo_open(const char *origin, const char *ref, const char *mirror, GError **error);
void repo_free(Repo *repo);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Repo, repo_free)

/* Brings the mirror up to date. If the origin is out of reach but has been fetched before, says so
 * and succeeds. */
bool repo_fetch(Repo *repo, Cancel *cancel, GError **error);

/* If the origin is a shallow clone, fetches the rest of its history from where it was cloned. Goes
 * on without, as repo_fetch() does. */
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
