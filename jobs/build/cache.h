/* STATE/builds: a folder for each thing that was built, named by its key.
 *
 * Programs remember where they were built, so an entry is made in its final place, and counts only
 * once its record has been written. Whoever makes, opens or drops an entry holds its lock file;
 * whoever uses it holds a shared lock on its folder. */
#pragma once

#include "base/cancel.h"
#include "base/files.h"
#include "jobs/build/record.h"

typedef struct {
    char *key;
    char *folder;
    char *out; /* What was built. */
    char *log;
    char *host_files;    /* The file that lists those: see host_files.h. */
    BuildRecord *record; /* NULL until it has been made. */
    Fd maker_lock;       /* Exclusive, on its lock file. */
    Fd user_lock;        /* Shared, on its folder. */
} CacheEntry;

/* The key of the entry that PARTS, a list that ends in NULL, describe. */
char *cache_key(const char *const *parts);

/* Waits until nobody else is making it, and keeps others out until it is shared or freed. */
CacheEntry *cache_entry_open(const char *state, const char *key, Cancel *cancel, GError **error);
void cache_entry_free(CacheEntry *entry);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CacheEntry, cache_entry_free)

/* Removes what it held, and leaves `out` and `log` empty. */
bool cache_entry_start(CacheEntry *entry, GError **error);

/* Takes RECORD and stores it. If it is transient, the entry is made again when next opened. */
bool cache_entry_finish(CacheEntry *entry, BuildRecord *record, GError **error);

/* Lets others open it, marks it as used now, and keeps it from being dropped until it is freed. */
void cache_entry_share(CacheEntry *entry);

/* Whether it has been made, without waiting for whoever may be making it. */
bool build_cache_has(const char *state, const char *key);

/* An entry, as build_cache_list() found it. It may be dropped at any time. */
typedef struct {
    char *key;
    char *folder;
    char *log;
    Micros used;         /* When it was last used. */
    BuildRecord *record; /* Never NULL. */
} CachedBuild;

/* A CachedBuild for every entry, least recently used first. */
GPtrArray *build_cache_list(const char *state);
json_t *cached_build_to_json(const CachedBuild *build);

/* Removes an entry. False if it is in use. */
bool build_cache_drop(const char *state, const char *key);
