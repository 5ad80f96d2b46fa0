#include "jobs/build/cache.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/hash.h"
#include "base/list.h"
#include "base/lock.h"

enum {
    KEY_DIGITS = 20
};

char *cache_key(const char *const *parts)
{
    return g_strndup(hash_strings(parts).hex, KEY_DIGITS);
}

static char *entry_path(const char *state, const char *key, const char *rest)
{
    return g_strconcat(state, "/builds/", key, rest, NULL);
}

/* Lock files are never removed, so keys share them by their first digits. */
static char *lock_path(const char *state, const char *key)
{
    return g_strdup_printf("%s/locks/build-%.3s", state, key);
}

static BuildRecord *read_record(const char *state, const char *key)
{
    g_autofree char *path = entry_path(state, key, "/record.json");
    g_autoptr(json_t) json = json_load_file(path, 0, NULL);
    return build_record_from_json(json);
}

/* The record of a transient failure is only there to be shown. */
static BuildRecord *read_permanent_record(const char *state, const char *key)
{
    g_autoptr(BuildRecord) record = read_record(state, key);
    return record && record->transient ? NULL : g_steal_pointer(&record);
}

CacheEntry *cache_entry_open(const char *state, const char *key, Cancel *cancel, GError **error)
{
    g_autofree char *lock = lock_path(state, key);
    Fd maker_lock = lock_take(lock, cancel, error);
    if (maker_lock < 0)
        return NULL;
    CacheEntry *entry = g_new(CacheEntry, 1);
    *entry = (CacheEntry){.key = g_strdup(key),
                          .folder = entry_path(state, key, ""),
                          .out = entry_path(state, key, "/out"),
                          .log = entry_path(state, key, "/log"),
                          .host_files = entry_path(state, key, "/host-files"),
                          .record = read_permanent_record(state, key),
                          .maker_lock = maker_lock,
                          .user_lock = -1};
    if (entry->record && !entry->record->problem && !g_file_test(entry->out, G_FILE_TEST_IS_DIR))
        g_clear_pointer(&entry->record, build_record_free);
    return entry;
}

void cache_entry_free(CacheEntry *entry)
{
    if (!entry)
        return;
    files_close(&entry->maker_lock);
    files_close(&entry->user_lock);
    build_record_free(entry->record);
    g_free(entry->key);
    g_free(entry->folder);
    g_free(entry->out);
    g_free(entry->log);
    g_free(entry->host_files);
    g_free(entry);
}

/* The record is removed first, so that an entry which a crash leaves half removed is not used. */
static bool remove_entry(const char *folder, GError **error)
{
    g_autofree char *record = g_build_filename(folder, "record.json", NULL);
    return files_remove(record, error) && files_remove(folder, error);
}

bool cache_entry_start(CacheEntry *entry, GError **error)
{
    g_clear_pointer(&entry->record, build_record_free);
    return remove_entry(entry->folder, error) && files_make_folder(entry->out, error) &&
           files_write(entry->log, "", 0, error);
}

bool cache_entry_finish(CacheEntry *entry, BuildRecord *record, GError **error)
{
    entry->record = record;
    if (record->problem)
        files_remove(entry->out, NULL);
    else if (syncfs(entry->maker_lock) < 0)
        return error_errno(error, "cannot finish %s", entry->out);

    g_autofree char *path = g_build_filename(entry->folder, "record.json", NULL);
    g_autoptr(json_t) json = build_record_to_json(record);
    g_autofree char *text = json_to_text(json);
    return files_write(path, text, strlen(text), error);
}

void cache_entry_share(CacheEntry *entry)
{
    entry->user_lock = open(entry->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (entry->user_lock >= 0) {
        flock(entry->user_lock, LOCK_SH);
        futimens(entry->user_lock, NULL);
    }
    files_close(&entry->maker_lock);
}

bool build_cache_has(const char *state, const char *key)
{
    g_autoptr(BuildRecord) record = read_permanent_record(state, key);
    return record != NULL;
}

static void cached_build_free(CachedBuild *build)
{
    g_free(build->key);
    g_free(build->folder);
    g_free(build->log);
    build_record_free(build->record);
    g_free(build);
}

static int by_use(const void *a, const void *b)
{
    Micros first = (*(const CachedBuild *const *)a)->used;
    Micros second = (*(const CachedBuild *const *)b)->used;
    return (first > second) - (first < second);
}

GPtrArray *build_cache_list(const char *state)
{
    g_autofree char *top = entry_path(state, "", "");
    g_auto(GStrv) keys = files_list(top, NULL);
    GPtrArray *builds = list_new(cached_build_free);
    for (char **key = keys; key && *key; key++) {
        g_autofree char *folder = entry_path(state, *key, "");
        struct stat status;
        if (stat(folder, &status) < 0)
            continue;
        CachedBuild build = {
            .key = g_strdup(*key),
            .folder = g_steal_pointer(&folder),
            .log = entry_path(state, *key, "/log"),
            .used = status.st_mtim.tv_sec * SECOND + status.st_mtim.tv_nsec / 1000,
            .record =
                read_record(state, *key) ?: build_record_new(BUILD_KIND_UNFINISHED, NULL, NULL),
        };
        g_ptr_array_add(builds, g_memdup2(&build, sizeof build));
    }
    g_ptr_array_sort(builds, by_use);
    return builds;
}

json_t *cached_build_to_json(const CachedBuild *build)
{
    json_t *json = build_record_to_json(build->record);
    json_object_update_new(json, json_pack("{so so so sI}", "key", json_text(build->key), "folder",
                                           json_text(build->folder), "log", json_text(build->log),
                                           "used", (json_int_t)build->used));
    return json;
}

bool build_cache_drop(const char *state, const char *key)
{
    g_autofree char *lock = lock_path(state, key);
    g_autofree char *folder = entry_path(state, key, "");
    g_auto(Fd) maker_lock = lock_try(lock);
    g_auto(Fd) user_lock = maker_lock < 0 ? -1 : open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return user_lock >= 0 && flock(user_lock, LOCK_EX | LOCK_NB) == 0 && remove_entry(folder, NULL);
}
