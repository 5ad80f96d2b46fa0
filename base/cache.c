/* Beside the folders, .uses/ has a file of the same name for each. Its time is that of the last
 * use, and whoever holds the folder has a shared lock on it. A pin is a link there, to its owner.
 */
#include "base/cache.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/hash.h"

#define USES ".uses"
#define PIN_MARK "+"
#define PARTIAL ".partial"

static char *stamp_path(const char *folder)
{
    g_autofree char *parent = g_path_get_dirname(folder);
    g_autofree char *name = g_path_get_basename(folder);
    return g_build_filename(parent, USES, name, NULL);
}

/* Makes the stamp file if it is missing, so the folder then counts as used now. -1 in a read-only
 * cache, where nothing is dropped. */
static Fd open_stamp(const char *path)
{
    g_autofree char *uses = g_path_get_dirname(path);
    mkdir(uses, 0755);
    return open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0644);
}

/* Takes STAMP. A process keeps one descriptor for each folder, however often it asks. */
static void keep_open(const char *folder, Fd stamp)
{
    static GMutex lock;
    static GHashTable *stamps;
    G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
    stamps = stamps ?: g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    void *earlier = NULL;
    if (g_hash_table_lookup_extended(stamps, folder, NULL, &earlier))
        close(GPOINTER_TO_INT(earlier));
    g_hash_table_insert(stamps, g_strdup(folder), GINT_TO_POINTER(stamp));
}

bool cache_hold(const char *folder)
{
    if (!g_file_test(folder, G_FILE_TEST_IS_DIR))
        return false;
    g_autofree char *path = stamp_path(folder);
    Fd stamp = open_stamp(path);
    if (stamp >= 0) {
        flock(stamp, LOCK_SH);
        futimens(stamp, NULL);
        keep_open(folder, stamp);
    }
    return g_file_test(folder, G_FILE_TEST_IS_DIR); /* It may have gone while we waited. */
}

bool cache_make(const char *folder, FillFunc fill, void *data, Cancel *cancel, GError **error)
{
    while (!cache_hold(folder)) {
        cache_drop_beside(folder);
        if (!lock_make_once(folder, fill, data, cancel, error))
            return false;
    }
    return true;
}

void cache_pin(const char *folder, const char *owner)
{
    g_autofree char *stamp = stamp_path(folder);
    g_autofree char *pin =
        g_strdup_printf("%s" PIN_MARK "%.20s", stamp, hash_bytes(owner, strlen(owner)).hex);
    G_GNUC_UNUSED int made = symlink(owner, pin); /* Mostly it is there already. */
}

/* The names of the folders in PARENT that are pinned. Removes the pins of owners that are gone. */
static GStrv find_pinned(const char *parent)
{
    g_autofree char *uses = g_build_filename(parent, USES, NULL);
    g_auto(GStrv) names = files_list(uses, NULL);
    g_autoptr(GStrvBuilder) pinned = g_strv_builder_new();
    for (char **name = names; name && *name; name++) {
        g_autofree char *path = g_build_filename(uses, *name, NULL);
        char *mark = g_strrstr(*name, PIN_MARK);
        if (!mark)
            continue;
        *mark = '\0';
        if (access(path, F_OK) == 0 || errno != ENOENT)
            g_strv_builder_add(pinned, *name);
        else
            unlink(path);
    }
    return g_strv_builder_end(pinned);
}

static void drop_if_unused(const char *folder)
{
    g_autofree char *path = stamp_path(folder);
    g_auto(Fd) stamp = open_stamp(path);
    if (stamp < 0)
        return;
    if (flock(stamp, LOCK_EX | LOCK_NB) < 0) {
        futimens(stamp, NULL);
        return;
    }
    /* Renamed first, so that nobody finds a folder which is half removed. */
    g_autofree char *doomed = g_strconcat(folder, ".old", NULL);
    if (files_age(path) > CACHE_LIFE && files_remove(doomed, NULL) && rename(folder, doomed) == 0) {
        unlink(path);
        files_close(&stamp);
        files_remove(doomed, NULL);
    }
}

/* A folder that is still being made has no stamp. It is in use if its lock file is locked. */
static void drop_if_abandoned(const char *partial)
{
    int stem = (int)(strlen(partial) - strlen(PARTIAL));
    g_autofree char *lock_path = g_strdup_printf("%.*s.lock", stem, partial);
    g_auto(Fd) lock = files_age(partial) > CACHE_LIFE ? lock_try(lock_path) : -1;
    if (lock >= 0)
        files_remove(partial, NULL);
}

void cache_drop_beside(const char *folder)
{
    g_autofree char *parent = g_path_get_dirname(folder);
    g_auto(GStrv) names = files_list(parent, NULL);
    g_auto(GStrv) pinned = find_pinned(parent);
    for (char **name = names; name && *name; name++) {
        g_autofree char *path = g_build_filename(parent, *name, NULL);
        if (g_str_has_suffix(*name, PARTIAL))
            drop_if_abandoned(path);
        else if (**name != '.' && g_file_test(path, G_FILE_TEST_IS_DIR) &&
                 !g_strv_contains((const char *const *)pinned, *name))
            drop_if_unused(path);
    }
}
