#include "jobs/build/cache.h"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/lock.h"

static char *entry_path(const char *state, const char *key, const char *rest)
{
    return g_strconcat(state, "/builds/", key, rest, NULL);
}

/* Lock files are never removed, so keys share them by their first digits. */
static char *lock_path(const char *state, const char *key)
{
    return g_strdup_printf("%s/locks/build-%.3s", state, key);
}

static json_t *read_record(const char *state, const char *key)
{
    g_autofree char *path = entry_path(state, key, "/record.json");
    return json_load_file(path, 0, NULL);
}

/* The record of a transient failure is only there to be shown. */
static json_t *read_lasting_record(const char *state, const char *key)
{
    g_autoptr(json_t) record = read_record(state, key);
    return json_get_bool(record, "transient") ? NULL : g_steal_pointer(&record);
}

CacheEntry *cache_entry_open(const char *state, const char *key, Cancel *cancel, GError **error)
{
    g_autofree char *lock = lock_path(state, key);
    Fd making = lock_take(lock, cancel, error);
    if (making < 0)
        return NULL;
    CacheEntry *entry = g_new(CacheEntry, 1);
    *entry = (CacheEntry){.key = g_strdup(key),
                          .folder = entry_path(state, key, ""),
                          .out = entry_path(state, key, "/out"),
                          .log = entry_path(state, key, "/log"),
                          .record = read_lasting_record(state, key),
                          .making = making,
                          .using = -1};
    if (!json_get_text(entry->record, "problem") && !g_file_test(entry->out, G_FILE_TEST_IS_DIR))
        g_clear_pointer(&entry->record, json_decref);
    return entry;
}

void cache_entry_free(CacheEntry *entry)
{
    if (!entry)
        return;
    files_close(&entry->making);
    files_close(&entry->using);
    json_decref(entry->record);
    g_free(entry->key);
    g_free(entry->folder);
    g_free(entry->out);
    g_free(entry->log);
    g_free(entry);
}

/* The record goes first, so that what a crash leaves does not count. */
static bool remove_entry(const char *folder, GError **error)
{
    g_autofree char *record = g_build_filename(folder, "record.json", NULL);
    return files_remove(record, error) && files_remove(folder, error);
}

bool cache_entry_start(CacheEntry *entry, GError **error)
{
    g_clear_pointer(&entry->record, json_decref);
    return remove_entry(entry->folder, error) && files_make_folder(entry->out, error) &&
           files_write(entry->log, "", 0, error);
}

bool cache_entry_finish(CacheEntry *entry, json_t *record, bool lasting, GError **error)
{
    entry->record = record;
    if (!lasting)
        json_object_set_new(record, "transient", json_true());
    if (json_get_text(record, "problem"))
        files_remove(entry->out, NULL);
    else if (syncfs(entry->making) < 0)
        return error_errno(error, "cannot finish %s", entry->out);

    g_autofree char *path = g_build_filename(entry->folder, "record.json", NULL);
    g_autofree char *text = json_to_text(record);
    return files_write(path, text, strlen(text), error);
}

void cache_entry_share(CacheEntry *entry)
{
    entry->using = open(entry->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (entry->using >= 0) {
        flock(entry->using, LOCK_SH);
        futimens(entry->using, NULL);
    }
    files_close(&entry->making);
}

bool build_cache_has(const char *state, const char *key)
{
    g_autoptr(json_t) record = read_lasting_record(state, key);
    return record != NULL;
}

static int by_use(const void *a, const void *b)
{
    int64_t first = json_get_int(*(json_t *const *)a, "used");
    int64_t second = json_get_int(*(json_t *const *)b, "used");
    return (first > second) - (first < second);
}

json_t *build_cache_list(const char *state)
{
    g_autofree char *top = entry_path(state, "", "");
    g_auto(GStrv) keys = files_list(top, NULL);
    g_autoptr(GPtrArray) records = g_ptr_array_new();
    for (char **key = keys; key && *key; key++) {
        g_autofree char *folder = entry_path(state, *key, "");
        g_autofree char *log = entry_path(state, *key, "/log");
        struct stat status;
        if (stat(folder, &status) < 0)
            continue;
        json_t *record = read_record(state, *key) ?: json_pack("{sn}", "kind");
        Micros used = status.st_mtim.tv_sec * SECOND + status.st_mtim.tv_nsec / 1000;
        json_object_update_new(record, json_pack("{so so so sI}", "key", json_text(*key), "folder",
                                                 json_text(folder), "log", json_text(log), "used",
                                                 (json_int_t)used));
        g_ptr_array_add(records, record);
    }
    g_ptr_array_sort(records, by_use);
    json_t *list = json_array();
    for (unsigned i = 0; i < records->len; i++)
        json_array_append_new(list, records->pdata[i]);
    return list;
}

bool build_cache_drop(const char *state, const char *key)
{
    g_autofree char *lock = lock_path(state, key);
    g_autofree char *folder = entry_path(state, key, "");
    g_auto(Fd) making = lock_try(lock);
    g_auto(Fd) using = making < 0 ? -1 : open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return using >= 0 && flock(using, LOCK_EX | LOCK_NB) == 0 && remove_entry(folder, NULL);
}
