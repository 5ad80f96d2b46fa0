/* The commits of a mirror as a graph, and what they hold. Thread-safe. */
#pragma once

#include "base/hash.h"
#include "jobs/git/repo.h"

typedef struct {
    char sha[41];
    Micros time;
    int parent_count; /* Less those that a shallow clone lacks. */
    const int *parents;
} HistoryCommit;

/* Parents come before their children, so the tip is last. */
typedef struct {
    int count;
    HistoryCommit *commits;
    int *edges;
    GHashTable *by_sha;
} History;

/* TIP and all its ancestors. */
History *history_load(Repo *repo, const char *tip, GError **error);
void history_free(History *history);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(History, history_free)

/* The index of a commit, or -1. */
int history_find(const History *history, const char *sha);

/* The newest commit on TIP's first-parent line that is no later than TIME; else the oldest. */
Commit *history_at(Repo *repo, const char *tip, Micros time, GError **error);

/* The newest commit that both contain. */
Commit *history_merge_base(Repo *repo, const char *one, const char *other, GError **error);

/* Whether the checkout at TOP is of the same project as the commit SHA. */
bool history_is_shared(Repo *repo, const char *sha, const char *top);

/* What became of the commit SHA when history was rewritten: the commit under TIP with the same
 * author, author's date and subject. NULL if there is none. */
Commit *history_find_rewritten(Repo *repo, const char *sha, const char *tip);

/* Whether any text file of a commit holds TEXT. */
bool history_mentions(Repo *repo, const char *sha, const char *text);

/* Whether the commits FROM and TO differ in what the pathspecs PATHS match. True if unknown. */
bool history_differs(Repo *repo, const char *from, const char *to, const char *const *paths);

/* The hash of the files that the pathspecs PATHS match in a commit. Left empty if one matches
 * nothing. */
bool history_hash_paths(Repo *repo, const char *sha, const char *const *paths, Hash *hash,
                        GError **error);
