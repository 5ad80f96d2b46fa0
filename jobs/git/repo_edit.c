/* Commits that farm makes itself. They are on no branch, and exist only in the mirror. */
#include "jobs/git/repo.h"

#include "base/files.h"
#include "base/process.h"
#include "jobs/git/command.h"
#include "jobs/git/libgit2.h"

enum {
    PATCH_SIZE_LIMIT = 64 << 20
};

/* It gets its parent's date, so that its id is the same every time, and so that the same revisions
 * of other repositories are built with it. */
static Commit *commit_tree(Repo *repo, const git_oid *tree_id, const git_commit *parent,
                           const char *message, GError **error)
{
    g_autoptr(git_tree) tree = NULL;
    g_autoptr(git_signature) farm = NULL;
    g_autoptr(git_commit) made = NULL;
    git_oid id;
    if (git_tree_lookup(&tree, repo_libgit2(repo), tree_id) < 0 ||
        git_signature_new(&farm, "farm", "farm@localhost", git_commit_time(parent), 0) < 0 ||
        git_commit_create(&id, repo_libgit2(repo), NULL, farm, farm, NULL, message, tree, 1,
                          &parent) < 0 ||
        git_commit_lookup(&made, repo_libgit2(repo), &id) < 0) {
        repo_format_error(repo, error, "make a commit in the mirror of");
        return NULL;
    }
    return commit_describe(made);
}

static bool apply(Repo *repo, const char *const *env, const char *patch, GError **error)
{
    g_autofree char *output = git_command_output(
        repo_mirror(repo), env,
        STRINGS("--git-dir=.", "apply", "--cached", "--whitespace=nowarn", "--", patch), NULL,
        error);
    return output != NULL;
}

/* TEXT with no byte order mark, and LF at the end of every line. */
static GString *with_plain_lines(const char *text, size_t size)
{
    GString *plain = g_string_sized_new(size + 1);
    for (size_t i = g_str_has_prefix(text, "\ufeff") ? strlen("\ufeff") : 0; i < size; i++)
        if (text[i] != '\r' || text[i + 1] != '\n')
            g_string_append_c(plain, text[i]);
    return size && text[size - 1] == '\n' ? plain : g_string_append_c(plain, '\n');
}

/* CRLFs in a patch may belong to the patched files, or come from the editor that saved it. So it is
 * tried as it is, and then with LFs. */
static bool apply_either_way(Repo *repo, const char *const *env, const char *patch,
                             const char *folder, GError **error)
{
    size_t size = 0;
    g_autofree char *saved = files_read(patch, PATCH_SIZE_LIMIT, &size, error);
    g_autofree char *copy = g_build_filename(folder, "patch", NULL);
    if (!saved || !files_write(copy, saved, size, error))
        return false;
    if (apply(repo, env, copy, NULL))
        return true;
    g_autoptr(GString) plain = with_plain_lines(saved, size);
    return files_write(copy, plain->str, plain->len, error) && apply(repo, env, copy, error);
}

/* The id of the patched tree, worked out in an index in FOLDER. */
static char *patch_tree(Repo *repo, const char *base, const char *patch, const char *folder,
                        GError **error)
{
    g_autofree char *index = g_strdup_printf("GIT_INDEX_FILE=%s/index", folder);
    const char *const *env = STRINGS(index);
    g_autofree char *read = git_command_output(
        repo_mirror(repo), env, STRINGS("--git-dir=.", "read-tree", base), NULL, error);
    if (!read)
        return NULL;

    g_autoptr(GError) cause = NULL;
    if (!apply_either_way(repo, env, patch, folder, &cause)) {
        error_usage(error, "%s does not apply to %.12s: %s", patch, base, cause->message);
        return NULL;
    }
    return git_command_output(repo_mirror(repo), env, STRINGS("--git-dir=.", "write-tree"), NULL,
                              error);
}

Commit *repo_apply_patch(Repo *repo, const char *base, const char *patch, GError **error)
{
    g_autofree char *folder = g_dir_make_tmp("farm-patch-XXXXXX", error);
    if (!folder)
        return NULL;
    g_autofree char *tree = patch_tree(repo, base, patch, folder, error);
    files_remove(folder, NULL);
    if (!tree)
        return NULL;

    g_autoptr(GMutexLocker) locked = repo_lock(repo);
    g_autoptr(git_commit) parent = repo_lookup(repo, base, error);
    g_autofree char *name = g_path_get_basename(patch);
    g_autofree char *message = g_strdup_printf("Apply %s\n", name);
    git_oid tree_id;
    git_oid_fromstrp(&tree_id, tree);
    return parent ? commit_tree(repo, &tree_id, parent, message, error) : NULL;
}

/* BASE with the commit SHA merged in, or undone. */
static Commit *combine(Repo *repo, const char *base, const char *sha, bool undo, GError **error)
{
    g_autoptr(GMutexLocker) locked = repo_lock(repo);
    g_autoptr(git_commit) other = repo_lookup(repo, sha, error);
    g_autoptr(git_commit) parent = other ? repo_lookup(repo, base, error) : NULL;
    if (!parent)
        return NULL;

    g_autoptr(git_index) index = NULL;
    unsigned mainline = git_commit_parentcount(other) > 1;
    int result = undo ? git_revert_commit(&index, repo_libgit2(repo), other, parent, mainline, NULL)
                      : git_merge_commits(&index, repo_libgit2(repo), parent, other, NULL);
    git_oid tree;
    if (result < 0 || git_index_has_conflicts(index) ||
        git_index_write_tree_to(&tree, index, repo_libgit2(repo)) < 0) {
        error_usage(error, "%.12s does not %s cleanly on %.12s", sha, undo ? "revert" : "merge",
                    base);
        return NULL;
    }
    g_autofree char *message = g_strdup_printf("%s %s\n", undo ? "Revert" : "Merge", sha);
    return commit_tree(repo, &tree, parent, message, error);
}

Commit *repo_revert(Repo *repo, const char *sha, const char *tip, GError **error)
{
    return combine(repo, tip, sha, true, error);
}

Commit *repo_merge(Repo *repo, const char *base, const char *other, GError **error)
{
    return combine(repo, base, other, false, error);
}
