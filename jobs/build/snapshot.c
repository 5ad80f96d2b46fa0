#include "jobs/build/snapshot.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/list.h"
#include "base/lock.h"
#include "base/process.h"
#include "base/units.h"
#include "jobs/git/checkout.h"
#include "jobs/mounts.h"

/* An untracked file or folder that is larger than this, such as the user's own build, is mounted
 * where it is. Links to it would be slow to make, and would count towards the quota. */
static const unsigned most_linked_files = 2000;
static const int64_t most_linked_bytes = 64 * MIB;

static bool is_private(const char *name)
{
    return g_str_equal(name, ".git") || g_str_equal(name, ".farm");
}

/* Links one file, or makes one empty folder. STATUS is from lstat(). */
static bool link_one(const char *from, const struct stat *status, const char *to, GError **error)
{
    if (S_ISDIR(status->st_mode))
        return files_make_folder(to, error);
    if (!S_ISLNK(status->st_mode))
        return files_link(from, to, error);
    g_autofree char *target = g_file_read_link(from, NULL);
    return (target && symlink(target, to) == 0) || error_errno(error, "cannot copy %s", from);
}

static bool link_without_git(const char *from, const char *to, GError **error)
{
    struct stat status;
    if (lstat(from, &status) < 0)
        return error_errno(error, "cannot read %s", from);
    if (!link_one(from, &status, to, error))
        return false;
    if (!S_ISDIR(status.st_mode))
        return true;
    g_auto(GStrv) names = files_list(from, error);
    for (char **name = names; name && *name; name++) {
        g_autofree char *child = g_build_filename(from, *name, NULL);
        g_autofree char *copy = g_build_filename(to, *name, NULL);
        if (!is_private(*name) && !link_without_git(child, copy, error))
            return false;
    }
    return names != NULL;
}

/* Snapshots have a work tree of their own, since a build may change a file of its tree in place. */
static bool fill_from_commit(const SnapshotSpec *spec, CacheEntry *entry, Cancel *cancel,
                             GError **error)
{
    g_autofree char *tree = g_build_filename(spec->state, "trees", SNAPSHOT_TREE, NULL);
    g_autofree char *folder = g_build_filename(tree, spec->name, NULL);
    g_autofree char *lock_path = g_strconcat(tree, ".lock", NULL);
    g_auto(Fd) lock = lock_take(lock_path, cancel, error);
    CheckoutSpec checkout = {
        .folder = folder, .sha = spec->sha, .submodules = spec->submodules, .hard_linked = true};
    return lock >= 0 && checkout_update(spec->repo, &checkout, cancel, error) &&
           cache_entry_start(entry, error) && link_without_git(folder, entry->out, error) &&
           cache_entry_finish(entry, build_record_new(BUILD_KIND_SOURCE, spec->sha, NULL), error);
}

CacheEntry *snapshot_of_commit(const SnapshotSpec *spec, Cancel *cancel, GError **error)
{
    g_autofree char *key = cache_key(STRINGS("source", spec->sha, spec->submodules ? "+" : "-"));
    g_autoptr(CacheEntry) entry = cache_entry_open(spec->state, key, cancel, error);
    if (!entry || (!entry->record && !fill_from_commit(spec, entry, cancel, error)))
        return NULL;
    cache_entry_share(entry);
    return g_steal_pointer(&entry);
}

typedef struct {
    char *path; /* From the top of the checkout. */
    struct stat status;
    bool mounted; /* The snapshot has only an empty file or folder in its place. */
} UntrackedFile;

static void untracked_file_free(UntrackedFile *file)
{
    g_free(file->path);
    g_free(file);
}

typedef struct {
    const char *top;
    const char *commit; /* The folder of the commit's snapshot. */
    const char *const *images;
    GPtrArray *files; /* UntrackedFile */
} UntrackedList;

static void add_file(UntrackedList *list, const char *path, const struct stat *status, bool mounted)
{
    UntrackedFile file = {g_strdup(path), *status, mounted};
    g_ptr_array_add(list->files, g_memdup2(&file, sizeof file));
}

/* Adds PATH and all beneath it. False as soon as that goes past LAST_INDEX or uses up BYTES. */
static bool add_tree(UntrackedList *list, const char *path, guint last_index, int64_t *bytes)
{
    g_autofree char *whole = g_build_filename(list->top, path, NULL);
    struct stat status;
    if (lstat(whole, &status) < 0 || (!S_ISLNK(status.st_mode) && access(whole, R_OK) < 0))
        return true;
    add_file(list, path, &status, S_ISREG(status.st_mode) && g_strv_contains(list->images, whole));
    *bytes -= status.st_size;

    g_auto(GStrv) names = S_ISDIR(status.st_mode) ? files_list(whole, NULL) : NULL;
    for (char **name = names; name && *name; name++) {
        g_autofree char *child = g_build_filename(path, *name, NULL);
        if (!is_private(*name) && !add_tree(list, child, last_index, bytes))
            return false;
    }
    return *bytes >= 0 && list->files->len <= last_index;
}

/* Whether the commit has a file or link where PATH needs a folder. */
static bool is_blocked(const UntrackedList *list, const char *path)
{
    for (const char *slash = path; (slash = strchr(slash + 1, '/'));) {
        g_autofree char *parent =
            g_strdup_printf("%s/%.*s", list->commit, (int)(slash - path), path);
        struct stat status;
        if (lstat(parent, &status) == 0 && !S_ISDIR(status.st_mode))
            return true;
    }
    return false;
}

static void add_untracked(UntrackedList *list, const char *path)
{
    g_autofree char *whole = g_build_filename(list->top, path, NULL);
    g_autofree char *committed = g_build_filename(list->commit, path, NULL);
    struct stat status, theirs;
    if (lstat(whole, &status) < 0 || is_blocked(list, path))
        return;

    if (lstat(committed, &theirs) == 0) {
        g_auto(GStrv) names = S_ISDIR(status.st_mode) ? files_list(whole, NULL) : NULL;
        for (char **name = names; name && *name; name++) {
            g_autofree char *child = g_build_filename(path, *name, NULL);
            if (!is_private(*name))
                add_untracked(list, child);
        }
        return;
    }
    guint first = list->files->len;
    if (!add_tree(list, path, first + most_linked_files, (int64_t[]){most_linked_bytes})) {
        g_ptr_array_set_size(list->files, (int)first);
        add_file(list, path, &status, true);
    }
}

/* A hard link follows edits in place, so a growing log needs no new snapshot. A file that cannot be
 * linked is copied, and then its time counts. */
static char *describe_file(const UntrackedFile *file, dev_t device)
{
    const struct stat *status = &file->status;
    if (file->mounted || S_ISDIR(status->st_mode))
        return g_strdup_printf("%s %d %o", file->path, file->mounted, status->st_mode & S_IFMT);
    bool linked =
        S_ISREG(status->st_mode) && status->st_dev == device && status->st_uid == geteuid();
    return g_strdup_printf("%s %ju %jd.%ld", file->path, (uintmax_t)status->st_ino,
                           linked ? 0 : (intmax_t)status->st_mtime,
                           linked ? 0 : status->st_mtim.tv_nsec);
}

static char *key_with_untracked(const UntrackedList *list, const char *project)
{
    struct stat cache = {0};
    stat(list->commit, &cache);
    g_autoptr(GPtrArray) parts = list_new(g_free);
    g_ptr_array_add(parts, g_strjoin(" ", list->commit, list->top, project, NULL));
    each_in (const UntrackedFile, file, list->files)
        g_ptr_array_add(parts, describe_file(file, cache.st_dev));
    return cache_key(list_strings(parts));
}

static bool place_file(const UntrackedList *list, const UntrackedFile *file, const char *out,
                       GError **error)
{
    g_autofree char *from = g_build_filename(list->top, file->path, NULL);
    g_autofree char *to = g_build_filename(out, file->path, NULL);
    g_autofree char *parent = g_path_get_dirname(to);
    if (file->mounted && !S_ISDIR(file->status.st_mode))
        return files_write(to, "", 0, error);

    /* The user may have deleted it since it was listed. */
    g_autoptr(GError) cause = NULL;
    return (files_make_folder(parent, &cause) && link_one(from, &file->status, to, &cause)) ||
           access(from, F_OK) < 0 || error_set(error, cause->code, "%s", cause->message);
}

static bool fill_with_untracked(const UntrackedList *list, const char *project, const char *sha,
                                CacheEntry *entry, GError **error)
{
    if (!cache_entry_start(entry, error) || !files_link(list->commit, entry->out, error))
        return false;
    each_in (const UntrackedFile, file, list->files)
        if (!place_file(list, file, entry->out, error))
            return false;
    if (files_is_within(project, list->top)) {
        g_autofree char *folder = g_strconcat(entry->out, project + strlen(list->top), NULL);
        files_make_folder(folder, NULL); /* If this fails, so does the job, later. */
    }
    return cache_entry_finish(entry, build_record_new(BUILD_KIND_SOURCE, sha, NULL), error);
}

CacheEntry *snapshot_with_untracked(const UntrackedSpec *spec, const CacheEntry *snapshot,
                                    GPtrArray *redirects, Cancel *cancel, GError **error)
{
    const char *top = spec->top;
    g_auto(GStrv) paths = repo_untracked_and_ignored(top, cancel, error);
    g_autoptr(GPtrArray) files = list_new(untracked_file_free);
    UntrackedList list = {top, snapshot->out, spec->images, files};
    if (!paths)
        return NULL;
    for (char **path = paths; *path; path++) {
        if (g_str_has_suffix(*path, "/"))
            *strrchr(*path, '/') = '\0';
        add_untracked(&list, *path);
    }

    g_autofree char *key = key_with_untracked(&list, spec->project);
    g_autoptr(CacheEntry) entry = cache_entry_open(spec->state, key, cancel, error);
    if (!entry || (!entry->record && !fill_with_untracked(&list, spec->project,
                                                          snapshot->record->commit, entry, error)))
        return NULL;
    cache_entry_share(entry);

    mounts_set(redirects, top, entry->out);
    each_in (const UntrackedFile, file, files) {
        g_autofree char *whole = g_build_filename(top, file->path, NULL);
        if (file->mounted)
            mounts_set(redirects, whole, whole);
    }
    return g_steal_pointer(&entry);
}
