/* libgit2's own walk fails at the edge of a shallow clone, so parents are followed here. */
#include "jobs/git/history.h"

#include "base/process.h"
#include "jobs/git/command.h"
#include "jobs/git/libgit2.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(git_pathspec, git_pathspec_free)

void history_free(History *history)
{
    if (!history)
        return;
    g_free(history->commits);
    g_free(history->edges);
    g_hash_table_unref(history->by_sha);
    g_free(history);
}

int history_find(const History *history, const char *sha)
{
    return GPOINTER_TO_INT(g_hash_table_lookup(history->by_sha, sha)) - 1;
}

static int find_parent(const History *history, const git_commit *commit, unsigned parent)
{
    return history_find(history, git_oid_tostr_s(git_commit_parent_id(commit, parent)));
}

/* The first of COMMIT's parents that exists and is not yet in HISTORY. */
static git_commit *unvisited_parent(const History *history, const git_commit *commit)
{
    git_commit *parent = NULL;
    for (unsigned i = 0; i < git_commit_parentcount(commit); i++)
        if (find_parent(history, commit, i) < 0 && git_commit_parent(&parent, commit, i) == 0)
            return parent;
    return NULL;
}

static void add_commit(History *history, const git_commit *commit, GArray *commits, GArray *edges)
{
    HistoryCommit added = {.time = commit_time(commit)};
    git_oid_tostr(added.sha, sizeof added.sha, git_commit_id(commit));
    for (unsigned i = 0; i < git_commit_parentcount(commit); i++) {
        int parent = find_parent(history, commit, i);
        if (parent >= 0) {
            g_array_append_val(edges, parent);
            added.parent_count++;
        }
    }
    g_array_append_val(commits, added);
    g_hash_table_insert(history->by_sha, g_strdup(added.sha), GINT_TO_POINTER(commits->len));
}

History *history_load(Repo *repo, const char *tip, GError **error)
{
    g_autoptr(GMutexLocker) locked = repo_lock(repo);
    git_commit *first = repo_lookup(repo, tip, error);
    if (!first)
        return NULL;

    History *history = g_new0(History, 1);
    history->by_sha = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    GArray *commits = g_array_new(FALSE, FALSE, sizeof(HistoryCommit));
    GArray *edges = g_array_sized_new(FALSE, FALSE, sizeof(int), 1);
    g_autoptr(GPtrArray) path = g_ptr_array_new();
    g_ptr_array_add(path, first);
    while (path->len) {
        git_commit *parent = unvisited_parent(history, path->pdata[path->len - 1]);
        if (parent) {
            g_ptr_array_add(path, parent);
        } else {
            g_autoptr(git_commit) done = g_ptr_array_steal_index(path, path->len - 1);
            add_commit(history, done, commits, edges);
        }
    }
    history->count = (int)commits->len;
    history->commits = (HistoryCommit *)g_array_free(commits, FALSE);
    history->edges = (int *)g_array_free(edges, FALSE);
    for (int i = 0, at = 0; i < history->count; at += history->commits[i++].parent_count)
        history->commits[i].parents = history->edges + at;
    return history;
}

Commit *history_at(Repo *repo, const char *tip, Micros time, GError **error)
{
    g_autoptr(GMutexLocker) locked = repo_lock(repo);
    g_autoptr(git_commit) commit = repo_lookup(repo, tip, error);
    if (!commit)
        return NULL;
    git_commit *parent = NULL;
    while (git_commit_time(commit) > time / SECOND && git_commit_parent(&parent, commit, 0) == 0) {
        git_commit_free(commit);
        commit = parent;
    }
    return commit_describe(commit);
}

Commit *history_merge_base(Repo *repo, const char *one, const char *other, GError **error)
{
    g_autofree char *base = git_command_output(
        repo_mirror(repo), NULL, STRINGS("--git-dir=.", "merge-base", one, other), NULL, NULL);
    if (!base) {
        error_usage(error, "%.12s and %.12s have no history in common", one, other);
        return NULL;
    }
    return repo_resolve(repo, base, error);
}

static bool has_commit(Repo *repo, const char *sha)
{
    g_autoptr(GMutexLocker) locked = repo_lock(repo);
    g_autoptr(git_commit) commit = repo_lookup(repo, sha, NULL);
    return commit != NULL;
}

bool history_is_shared(Repo *repo, const char *sha, const char *top)
{
    /* The checkout's newest commits may never have been pushed. */
    g_autofree char *listed = git_command_output(
        top, NULL, STRINGS("rev-list", "--max-count=1000", "HEAD", "--"), NULL, NULL);
    g_auto(GStrv) commits = g_strsplit(listed ?: "", "\n", -1);
    for (char **commit = commits; *commit; commit++) {
        if (!has_commit(repo, *commit))
            continue;
        g_autoptr(Commit) base = history_merge_base(repo, sha, *commit, NULL);
        return base != NULL;
    }
    return false;
}

Commit *history_find_rewritten(Repo *repo, const char *sha, const char *tip)
{
    g_autofree char *mark = git_command_output(
        repo_mirror(repo), NULL, STRINGS("--git-dir=.", "log", "-1", "--format= %at %ae %s", sha),
        NULL, NULL);
    g_autofree char *since = git_command_output(
        repo_mirror(repo), NULL,
        STRINGS("--git-dir=.", "log", "--format=%H %at %ae %s", tip, "--not", sha), NULL, NULL);
    g_auto(GStrv) lines = g_strsplit(mark && since ? since : "", "\n", -1);
    for (char **line = lines; *line; line++) {
        if (strlen(*line) > GIT_OID_HEXSZ && g_strcmp0(*line + GIT_OID_HEXSZ, mark) == 0) {
            (*line)[GIT_OID_HEXSZ] = '\0';
            return repo_resolve(repo, *line, NULL);
        }
    }
    return NULL;
}

bool history_mentions(Repo *repo, const char *sha, const char *text)
{
    return git_command_check(repo_mirror(repo),
                             STRINGS("--git-dir=.", "grep", "-qIF", "-e", text, sha), NULL, NULL);
}

static git_strarray pathspec_of(const char *const *paths)
{
    return (git_strarray){(char **)paths, g_strv_length((GStrv)paths)};
}

static git_tree *tree_of(Repo *repo, const char *sha, GError **error)
{
    g_autoptr(git_commit) commit = repo_lookup(repo, sha, error);
    git_tree *tree = NULL;
    if (commit && git_commit_tree(&tree, commit) < 0)
        repo_format_error(repo, error, "read a tree of");
    return tree;
}

static git_diff *diff_trees(Repo *repo, git_tree *from, git_tree *to, const char *const *paths)
{
    git_diff_options options = {.version = GIT_DIFF_OPTIONS_VERSION,
                                .ignore_submodules = GIT_SUBMODULE_IGNORE_NONE,
                                .pathspec = pathspec_of(paths)};
    git_diff *diff = NULL;
    return git_diff_tree_to_tree(&diff, repo_libgit2(repo), from, to, &options) == 0 ? diff : NULL;
}

bool history_differs(Repo *repo, const char *from, const char *to, const char *const *paths)
{
    g_autoptr(GMutexLocker) locked = repo_lock(repo);
    g_autoptr(git_tree) before = tree_of(repo, from, NULL);
    g_autoptr(git_tree) after = tree_of(repo, to, NULL);
    g_autoptr(git_diff) diff = before && after ? diff_trees(repo, before, after, paths) : NULL;
    return !diff || git_diff_num_deltas(diff) > 0;
}

static bool matches_something(git_diff *files, const char *path)
{
    git_strarray one = {(char **)&path, 1};
    g_autoptr(git_pathspec) pathspec = NULL;
    return git_pathspec_new(&pathspec, &one) == 0 &&
           git_pathspec_match_diff(NULL, files, GIT_PATHSPEC_NO_MATCH_ERROR, pathspec) == 0;
}

bool history_hash_paths(Repo *repo, const char *sha, const char *const *paths, Hash *hash,
                        GError **error)
{
    g_autoptr(GMutexLocker) locked = repo_lock(repo);
    g_autoptr(git_tree) tree = tree_of(repo, sha, error);
    if (!tree)
        return false;
    g_autoptr(git_diff) files = diff_trees(repo, NULL, tree, paths);
    if (!files)
        return repo_fail(repo, error, "list the files of");

    *hash = (Hash){0};
    for (const char *const *path = paths; *path; path++)
        if (**path != '!' && !matches_something(files, *path))
            return true;

    Hasher hasher;
    hasher_start(&hasher);
    for (size_t i = 0; i < git_diff_num_deltas(files); i++) {
        const git_diff_file *file = &git_diff_get_delta(files, i)->new_file;
        hasher_add(&hasher, file->path, strlen(file->path) + 1);
        hasher_add(&hasher, &file->id, sizeof file->id);
        hasher_add(&hasher, &file->mode, sizeof file->mode);
    }
    *hash = hasher_end(&hasher);
    return true;
}
