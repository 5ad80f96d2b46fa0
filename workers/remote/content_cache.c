/* Each entry has a folder HASH/files, and a file HASH/size that holds the folder's size, so that
 * eviction need not measure it. That file's modification time is the entry's last use, and a pin is
 * a shared lock on it. */
#include "workers/remote/content_cache.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/host.h"
#include "base/list.h"
#include "base/paths.h"
#include "base/units.h"

static const Micros longest_unused = 2 * DAY;
/* An entry used this recently stays even over the limit, since it would only be fetched again. */
static const Micros shortest_unused = 10 * MINUTE;
static const int64_t least_free_disk = 4 * GIB;

struct CachePins {
    GArray *locks; /* Fd */
};

CachePins *cache_pins_new(void)
{
    CachePins *pins = g_new(CachePins, 1);
    pins->locks = g_array_new(FALSE, FALSE, sizeof(Fd));
    g_array_set_clear_func(pins->locks, (GDestroyNotify)files_close);
    return pins;
}

void cache_pins_free(CachePins *pins)
{
    g_array_unref(pins->locks);
    g_free(pins);
}

static char *entry_path(const char *name, const char *ending)
{
    g_autofree char *relative = g_strconcat("depot/", name, ending, NULL);
    return paths_cache(relative);
}

char *content_cache_path(const Hash *hash)
{
    return entry_path(hash->hex, "/files");
}

/* -1 if the entry is gone by the time that the lock is had. */
static Fd lock_entry(const char *size_path, int how)
{
    struct stat locked;
    struct stat named;
    Fd fd = open(size_path, O_RDWR | O_CLOEXEC);
    if (fd >= 0 && (TEMP_FAILURE_RETRY(flock(fd, how)) < 0 || fstat(fd, &locked) < 0 ||
                    stat(size_path, &named) < 0 || locked.st_ino != named.st_ino))
        files_close(&fd);
    return fd;
}

bool content_cache_pin(const Hash *hash, CachePins *pins)
{
    g_autofree char *size_path = entry_path(hash->hex, "/size");
    Fd lock = lock_entry(size_path, LOCK_SH);
    if (lock < 0)
        return false;
    futimens(lock, NULL);
    g_array_append_val(pins->locks, lock);
    return true;
}

typedef struct {
    FillFunc fill;
    void *data;
} FillCallback;

static bool fill_entry(const char *entry, void *data, GError **error)
{
    const FillCallback *callback = data;
    g_autofree char *files = g_build_filename(entry, "files", NULL);
    g_autofree char *size_path = g_build_filename(entry, "size", NULL);
    if (!files_make_folder(files, error) || !callback->fill(files, callback->data, error))
        return false;
    g_autofree char *size = g_strdup_printf("%" G_GINT64_FORMAT, files_disk_use(files));
    return files_write(size_path, size, strlen(size), error);
}

bool content_cache_fill(const Hash *hash, FillFunc fill, void *data, CachePins *pins,
                        Cancel *cancel, GError **error)
{
    g_autofree char *entry = entry_path(hash->hex, "");
    /* Tried twice, since another worker may evict the entry between our finding it and pinning it.
     */
    for (int tries = 0; tries < 2; tries++) {
        if (!lock_make_once(entry, fill_entry, &(FillCallback){fill, data}, cancel, error))
            return false;
        if (content_cache_pin(hash, pins))
            return true;
    }
    return error_fail(error, "cannot lock %s/size; remove its folder", entry);
}

typedef struct {
    Hash hash;
    Micros unused;
    int64_t size;
} CachedFolder;

static CachedFolder *read_entry(const Hash *hash)
{
    g_autofree char *size_path = entry_path(hash->hex, "/size");
    g_autofree char *size = files_read(size_path, KIB, NULL, NULL);
    CachedFolder *entry = g_new(CachedFolder, 1);
    *entry = (CachedFolder){*hash, files_age(size_path), g_ascii_strtoll(size ?: "", NULL, 10)};
    return entry;
}

/* Renamed first, so that nobody finds a folder which is half removed. */
static bool remove_entry(const Hash *hash)
{
    g_autofree char *size_path = entry_path(hash->hex, "/size");
    g_autofree char *path = entry_path(hash->hex, "");
    g_autofree char *doomed = entry_path(hash->hex, ".old");
    g_auto(Fd) lock = lock_entry(size_path, LOCK_EX | LOCK_NB);
    if (lock < 0 || rename(path, doomed) < 0)
        return false;
    files_close(&lock);
    files_remove(doomed, NULL);
    return true;
}

/* NAME is a hash with a suffix: an entry that is being made or removed. If nobody holds its lock,
 * the worker that was doing so has died. */
static void remove_if_abandoned(const char *name)
{
    g_autofree char *hex = g_strndup(name, strcspn(name, "."));
    g_autofree char *lock_path = entry_path(hex, ".lock");
    g_autofree char *path = entry_path(name, "");
    g_auto(Fd) lock = lock_try(lock_path);
    if (lock < 0)
        return;
    if (!g_str_equal(path, lock_path))
        files_remove(path, NULL);
    files_remove(lock_path, NULL);
}

static int compare_least_recent(const void *a, const void *b)
{
    Micros first = (*(const CachedFolder *const *)a)->unused;
    Micros second = (*(const CachedFolder *const *)b)->unused;
    return (first < second) - (first > second);
}

void content_cache_evict(int64_t limit)
{
    g_autofree char *cache = entry_path("", "");
    g_auto(GStrv) names = files_list(cache, NULL);
    g_autoptr(GPtrArray) entries = list_new(g_free);
    for (char **name = names; name && *name; name++) {
        Hash hash;
        if (hash_parse(*name, &hash))
            g_ptr_array_add(entries, read_entry(&hash));
        else
            remove_if_abandoned(*name);
    }
    int64_t used = 0;
    each_in (const CachedFolder, entry, entries)
        used += entry->size;

    g_ptr_array_sort(entries, compare_least_recent);
    each_in (const CachedFolder, entry, entries) {
        bool short_of_space = used > limit || host_free_disk(cache) < least_free_disk;
        if (entry->unused > (short_of_space ? shortest_unused : longest_unused) &&
            remove_entry(&entry->hash))
            used -= entry->size;
    }
}
