#include "jobs/file_glob.h"

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <stdbool.h>
#include <sys/stat.h>

#include "base/list.h"
#include "base/text.h"
#include "jobs/mounts.h"

static const char wildcards[] = "*?[";

typedef struct {
    GString *path;
    GHashTable *found;
    size_t prefix; /* The size of the folder that the search began in. */
    const GPtrArray *redirects;
} GlobWalk;

size_t file_glob_fixed_size(const char *pattern)
{
    const char *slash = memrchr(pattern, '/', strcspn(pattern, wildcards));
    return slash ? (size_t)(slash - pattern) + 1 : 0;
}

static void walk_on(GlobWalk *walk, char **parts);

static void walk_into(GlobWalk *walk, const char *name, char **parts)
{
    size_t size = walk->path->len;
    g_string_append_printf(walk->path, "/%s", name);
    walk_on(walk, parts);
    g_string_truncate(walk->path, size);
}

static bool is_real_folder(DIR *folder, const struct dirent *entry)
{
    struct stat status;
    if (entry->d_type != DT_UNKNOWN)
        return entry->d_type == DT_DIR;
    return fstatat(dirfd(folder), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
           S_ISDIR(status.st_mode);
}

/* Matches PARTS from the walk's path onwards. */
static void walk_on(GlobWalk *walk, char **parts)
{
    g_autofree char *host =
        mounts_redirect(walk->redirects, walk->path->len ? walk->path->str : "/");
    if (!*parts) {
        if (g_file_test(host, G_FILE_TEST_IS_REGULAR))
            g_hash_table_add(walk->found, g_strdup(walk->path->str + walk->prefix + 1));
        return;
    }
    if (!strpbrk(*parts, wildcards)) {
        walk_into(walk, *parts, parts + 1);
        return;
    }

    bool any_depth = g_str_equal(*parts, "**");
    while (any_depth && g_strcmp0(parts[1], "**") == 0)
        parts++;
    if (any_depth)
        walk_on(walk, parts[1] ? parts + 1 : (char *[]){(char *)"*", NULL});
    DIR *folder = opendir(host);
    if (!folder)
        return;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        const char *name = entry->d_name;
        if (g_str_equal(name, ".") || g_str_equal(name, "..") || fnmatch(*parts, name, FNM_PERIOD))
            continue;
        if (!any_depth || is_real_folder(folder, entry))
            walk_into(walk, name, any_depth ? parts : parts + 1);
    }
    closedir(folder);
}

GPtrArray *file_glob(const char *folder, const char *pattern)
{
    return file_glob_redirected(NULL, folder, pattern);
}

GPtrArray *file_glob_redirected(const GPtrArray *redirects, const char *folder, const char *pattern)
{
    g_auto(GStrv) parts = g_strsplit(pattern, "/", -1);
    g_autoptr(GString) path = g_string_new(g_str_equal(folder, "/") ? "" : folder);
    g_autoptr(GHashTable) found = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    if (*parts)
        walk_on(&(GlobWalk){path, found, path->len, redirects}, parts);

    GPtrArray *files = list_new(g_free);
    GHashTableIter each;
    g_hash_table_iter_init(&each, found);
    for (void *file; g_hash_table_iter_next(&each, &file, NULL); g_hash_table_iter_steal(&each))
        g_ptr_array_add(files, file);
    g_ptr_array_sort(files, text_compare);
    return files;
}
