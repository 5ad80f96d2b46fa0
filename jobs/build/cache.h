/* STATE/builds: a folder for each thing that was built, named by its key.
 *
 * Programs remember where they were built, so an entry is made in its final place, and counts only
 * once its record has been written. Whoever makes, opens or drops an entry holds its lock file;
 * whoever uses it holds a shared lock on its folder. */
#pragma once

#include "base/cancel.h"
#include "base/files.h"
#include "base/json.h"

typedef struct {
    char *key;
    char *folder;
    char *out; /* What was built. */
    char *log;
    json_t *record; /* NULL until it has been made. */
    Fd making;
    Fd using;
} CacheEntry;

/* Waits until nobody else is making it, and keeps others out until it is shared or freed. */
CacheEntry *cache_entry_open(const char *state, const char *key, Cancel *cancel, GError **error);
void cache_entry_free(CacheEntry *entry);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CacheEntry, cache_entry_free)

/* Forgets what it held, and leaves `out` and `log` empty. */
bool cache_entry_start(CacheEntry *entry, GError **error);

/* Takes RECORD. Unless LASTING, the next to open the entry finds that it has not been made. */
bool cache_entry_finish(CacheEntry *entry, json_t *record, bool lasting, GError **error);

/* Lets others in, marks it as used now, and keeps it from being dropped until it is freed. */
void cache_entry_share(CacheEntry *entry);

/* Whether it has been made, without waiting for whoever may be making it. */
bool build_cache_has(const char *state, const char *key);

/* Every entry's record, least recently used first, with "key", "folder", "log" and "used" added.
 * Records have "kind" ("step", "merged", "fetched" or "registered"; null if it was never finished),
 * "commit", "arch", "flavour", "step", "time" and "problem". Only registered ones cannot be made
 * again. */
json_t *build_cache_list(const char *state);

/* Removes an entry. False if it is in use. */
bool build_cache_drop(const char *state, const char *key);
