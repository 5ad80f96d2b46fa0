#include "controller/investigate/debug/used_tree.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "base/list.h"
#include "jobs/guest.h"
#include "jobs/linkage.h"

typedef struct {
    const Job *job;
    GHashTable *entries; /* To FileUse, from guest paths with no link above their last part. */
} UsedTree;

static char *follow(const UsedTree *tree, const char *path)
{
    return mounts_follow_links(tree->job->mounts, tree->job->image.host, path);
}

static char *on_host(const UsedTree *tree, const char *entry)
{
    return mounts_locate(tree->job->mounts, tree->job->image.host, entry);
}

/* NULL unless the guest sees a link there. A mount may stand in the place of one. */
static char *link_target(const UsedTree *tree, const char *entry)
{
    g_autofree char *host = on_host(tree, entry);
    g_autofree char *followed = follow(tree, entry);
    return g_str_equal(followed, entry) ? NULL : g_file_read_link(host, NULL);
}

static void add_path(UsedTree *tree, const char *path, FileUse use);

static void add_contents(UsedTree *tree, const char *entry)
{
    g_autofree char *host = on_host(tree, entry);
    g_auto(GStrv) names = files_list(host, NULL);

    for (char **name = names; name && *name; name++) {
        g_autofree char *inside = g_build_filename(entry, *name, NULL);
        used_files_add(tree->entries, inside, FILE_LISTED);
    }
    if (!g_file_test(host, G_FILE_TEST_IS_REGULAR) || access(host, X_OK) != 0)
        return;
    g_auto(GStrv) script = guest_read_interpreter(host);
    g_autofree char *loader = linkage_interpreter(host);
    add_path(tree, script ? *script : loader, FILE_OPENED);
}

/* With every folder and link on the way to it. */
static void add_path(UsedTree *tree, const char *path, FileUse use)
{
    if (!path || *path != '/')
        return;
    g_autofree char *above = g_path_get_dirname(path);
    g_autofree char *name = g_path_get_basename(path);
    g_autofree char *folder = follow(tree, above);
    g_autofree char *entry = g_canonicalize_filename(name, folder);

    if (strlen(above) < strlen(path))
        add_path(tree, above, FILE_SEEN);
    if (GPOINTER_TO_UINT(g_hash_table_lookup(tree->entries, entry)) >= use)
        return;
    used_files_add(tree->entries, entry, use);
    g_autofree char *target = link_target(tree, entry);
    g_autofree char *next =
        target ? g_build_filename(*target == '/' ? "/" : folder, target, NULL) : NULL;
    if (next)
        add_path(tree, next, use);
    else if (use == FILE_OPENED)
        add_contents(tree, entry);
}

static bool make_stand_in(const char *path, const struct stat *like, off_t size, GError **error)
{
    g_auto(Fd) fd =
        open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, (like->st_mode & 0777) | 0400);

    return (fd >= 0 && ftruncate(fd, size) == 0 &&
            futimens(fd, (struct timespec[]){like->st_atim, like->st_mtim}) == 0) ||
           error_errno(error, "cannot write %s", path);
}

/* What the run made for itself, or got from the kernel, does not exist here. */
static bool copy_entry(const UsedTree *tree, const char *entry, FileUse use, const char *root,
                       GError **error)
{
    g_autofree char *host = on_host(tree, entry);
    g_autofree char *target = link_target(tree, entry);
    g_autofree char *path = g_build_filename(root, entry, NULL);
    g_autofree char *parent = g_path_get_dirname(path);
    struct stat status;

    if (files_is_within(entry, "/proc") || files_is_within(entry, "/sys") ||
        files_is_within(entry, "/dev") || (!target && stat(host, &status) < 0))
        return true;
    if (!files_make_folder(parent, error))
        return false;
    if (target)
        return symlink(target, path) == 0 || error_errno(error, "cannot write %s", path);
    if (S_ISDIR(status.st_mode))
        return files_make_folder(path, error);
    return !S_ISREG(status.st_mode) ||
           (use == FILE_OPENED
                ? files_copy(host, path, error)
                : make_stand_in(path, &status, use == FILE_SEEN ? status.st_size : 0, error));
}

bool used_tree_make(const Job *job, GHashTable *files, const char *root, GError **error)
{
    g_autoptr(GHashTable) entries = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autofree char *program = guest_find_program(job, job->command[0]);
    UsedTree tree = {job, entries};
    GHashTableIter at;
    void *path = NULL, *use = NULL;
    bool copied = true;

    add_path(&tree, program, FILE_OPENED);
    add_path(&tree, job->folder, FILE_SEEN);
    g_hash_table_iter_init(&at, files);
    while (g_hash_table_iter_next(&at, &path, &use))
        add_path(&tree, path, GPOINTER_TO_UINT(use));
    g_hash_table_iter_init(&at, entries);
    while (copied && g_hash_table_iter_next(&at, &path, &use))
        copied = copy_entry(&tree, path, GPOINTER_TO_UINT(use), root, error);
    return copied;
}
