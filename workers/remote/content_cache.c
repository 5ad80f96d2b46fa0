/* Each entry is HASH/files, and HASH/size. The second holds the size of the first, so that a sweep
 * walks no tree. Its time is that of the last use, and holds are shared locks on it. */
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
/* What is needed again and again stays, even over the limit: it would only be fetched anew. */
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
} Filler;

static bool fill_entry(const char *entry, void *data, GError **error)
{
    const Filler *filler = data;
    g_autofree char *files = g_build_filename(entry, "files", NULL);
    g_autofree char *size_path = g_build_filename(entry, "size", NULL);
    if (!files_make_folder(files, error) || !filler->fill(files, filler->data, error))
        return false;
    g_autofree char *size = g_strdup_printf("%" G_GINT64_FORMAT, files_disk_use(files));
    return files_write(size_path, size, strlen(size), error);
}

bool content_cache_fill(const Hash *hash, FillFunc fill, void *data, CachePins *pins,
                        Cancel *cancel, GError **error)
{
    g_autofree char *entry = entry_path(hash->hex, "");
    /* Twice, since a sweep may take one that we have found, but do not yet hold. */
    for (int tries = 0; tries < 2; tries++) {
        if (!lock_make_once(entry, fill_entry, &(Filler){fill, data}, cancel, error))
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
} Entry;

static Entry *read_entry(const Hash *hash)
{
    g_autofree char *size_path = entry_path(hash->hex, "/size");
    g_autofree char *size = files_read(size_path, KIB, NULL, NULL);
    Entry *entry = g_new(Entry, 1);
    *entry = (Entry){*hash, files_age(size_path), g_ascii_strtoll(size ?: "", NULL, 10)};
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

/* NAME is a hash with an ending: what is being made or removed, or was when its worker died. */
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

static int by_disuse(const void *a, const void *b)
{
    Micros first = (*(const Entry *const *)a)->unused;
    Micros second = (*(const Entry *const *)b)->unused;
    return (first < second) - (first > second);
}

void content_cache_evict(int64_t limit)
{
    g_autofree char *shelf = entry_path("", "");
    g_auto(GStrv) names = files_list(shelf, NULL);
    g_autoptr(GPtrArray) entries = list_new(g_free);
    for (char **name = names; name && *name; name++) {
        Hash hash;
        if (hash_parse(*name, &hash))
            g_ptr_array_add(entries, read_entry(&hash));
        else
            remove_if_abandoned(*name);
    }
    int64_t used = 0;
    each_in (const Entry, entry, entries)
        used += entry->size;

    g_ptr_array_sort(entries, by_disuse);
    each_in (const Entry, entry, entries) {
        bool pressed = used > limit || host_free_disk(shelf) < least_free_disk;
        if (entry->unused > (pressed ? shortest_unused : longest_unused) &&
            remove_entry(&entry->hash))
            used -= entry->size;
    }
}
