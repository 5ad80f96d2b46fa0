/* Changes are compared as sets of added and removed lines. Unlike a patch id, that still matches
 * when a revert was made by hand, in another context, or together with other edits. */
#include "jobs/git/change.h"

#include "jobs/git/libgit2.h"

enum {
    SHORT_SHA = 7
};

struct Change {
    Repo *repo;
    char *short_sha;
    char *quoted_subject; /* As `git revert` writes it. */
    GPtrArray *paths;
    GHashTable *edits; /* "+LINE" and "-LINE", without the white space around LINE. */
};

static GHashTable *edits_new(void)
{
    return g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
}

static int add_edit(G_GNUC_UNUSED const git_diff_delta *delta,
                    G_GNUC_UNUSED const git_diff_hunk *hunk, const git_diff_line *line, void *edits)
{
    g_autofree char *text = g_strstrip(g_strndup(line->content, line->content_len));
    if (*text && (line->origin == GIT_DIFF_LINE_ADDITION || line->origin == GIT_DIFF_LINE_DELETION))
        g_hash_table_add(edits, g_strdup_printf("%c%s", line->origin, text));
    return 0;
}

/* A file's whole content counts as one more line, which covers binary and empty files. */
static int add_contents(const git_diff_delta *delta, G_GNUC_UNUSED float progress, void *edits)
{
    if (delta->status != GIT_DELTA_ADDED)
        g_hash_table_add(edits, g_strconcat("-", git_oid_tostr_s(&delta->old_file.id), NULL));
    if (delta->status != GIT_DELTA_DELETED)
        g_hash_table_add(edits, g_strconcat("+", git_oid_tostr_s(&delta->new_file.id), NULL));
    return 0;
}

/* The diff from COMMIT's first parent, in PATHS or, if that is empty, in all files. NULL if it has
 * no parent. */
static git_diff *diff_of(Repo *repo, const git_commit *commit, const GPtrArray *paths)
{
    g_autoptr(git_commit) parent = NULL;
    g_autoptr(git_tree) before = NULL;
    g_autoptr(git_tree) after = NULL;
    git_diff_options options = {.version = GIT_DIFF_OPTIONS_VERSION,
                                .flags = GIT_DIFF_DISABLE_PATHSPEC_MATCH,
                                .pathspec = {(char **)paths->pdata, paths->len}};
    git_diff *diff = NULL;
    if (git_commit_parent(&parent, commit, 0) == 0 && git_commit_tree(&before, parent) == 0 &&
        git_commit_tree(&after, commit) == 0)
        git_diff_tree_to_tree(&diff, repo_libgit2(repo), before, after, &options);
    return diff;
}

Change *change_load(Repo *repo, const char *sha)
{
    g_autoptr(GMutexLocker) locked = repo_lock(repo);
    g_autoptr(git_commit) commit = repo_lookup(repo, sha, NULL);
    if (!commit)
        return NULL;
    Change *change = g_new(Change, 1);
    *change = (Change){repo, g_strndup(sha, SHORT_SHA),
                       g_strdup_printf("\"%s\"", git_commit_summary(commit) ?: ""),
                       g_ptr_array_new_with_free_func(g_free), edits_new()};
    g_autoptr(git_diff) diff = diff_of(repo, commit, change->paths);
    for (size_t i = 0; diff && i < git_diff_num_deltas(diff); i++)
        g_ptr_array_add(change->paths, g_strdup(git_diff_get_delta(diff, i)->new_file.path));
    if (diff)
        git_diff_foreach(diff, NULL, NULL, NULL, add_edit, change->edits);
    if (diff && !g_hash_table_size(change->edits))
        git_diff_foreach(diff, add_contents, NULL, NULL, NULL, change->edits);
    return change;
}

void change_free(Change *change)
{
    if (!change)
        return;
    g_free(change->short_sha);
    g_free(change->quoted_subject);
    g_ptr_array_unref(change->paths);
    g_hash_table_unref(change->edits);
    g_free(change);
}

/* Whether EDITS has at least half of CHANGE's or, if REVERSED, of their opposites. */
static bool has_half(const Change *change, GHashTable *edits, bool reversed)
{
    unsigned found = 0;
    GHashTableIter iter;
    g_hash_table_iter_init(&iter, change->edits);
    for (void *key; g_hash_table_iter_next(&iter, &key, NULL);) {
        g_autofree char *edit = g_strdup(key);
        if (reversed)
            edit[0] = edit[0] == '+' ? '-' : '+';
        found += g_hash_table_contains(edits, edit);
    }
    return found && 2 * found >= g_hash_table_size(change->edits);
}

ChangeRelation change_compare(const Change *change, const char *later)
{
    g_autoptr(GMutexLocker) locked = repo_lock(change->repo);
    g_autoptr(git_commit) commit = repo_lookup(change->repo, later, NULL);
    if (!commit)
        return (ChangeRelation){0};
    g_autoptr(GHashTable) edits = edits_new();
    g_autoptr(git_diff) diff =
        change->paths->len ? diff_of(change->repo, commit, change->paths) : NULL;
    if (diff)
        git_diff_foreach(diff, add_contents, NULL, NULL, add_edit, edits);

    const char *message = git_commit_message(commit);
    bool named = strstr(message, change->short_sha) || strstr(message, change->quoted_subject);
    bool is_revert = g_regex_match_simple("\\b(revert|back(ed|s)? ?out|roll(ed|s)? ?back|undo)",
                                          message, G_REGEX_CASELESS | G_REGEX_RAW, 0);
    bool is_repeat = g_regex_match_simple("\\b(re-?(appl|land)|cherry.picked|revert \"revert)",
                                          message, G_REGEX_CASELESS | G_REGEX_RAW, 0);
    return (ChangeRelation){.same_files = g_hash_table_size(edits) > 0,
                            .undoes =
                                (named && is_revert && !is_repeat) || has_half(change, edits, true),
                            .repeats = (named && is_repeat) || has_half(change, edits, false),
                            .is_revert = is_revert || is_repeat};
}
