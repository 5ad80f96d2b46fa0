/* The folders that workers have fetched, by hash, in the user's cache. All workers on a host share
 * them. A run or a build pins the folders that it uses, and a pinned folder is never removed. */
#pragma once

#include "base/hash.h"
#include "base/lock.h"

/* A set of pinned folders. They stay pinned until it is freed, or its process ends. */
typedef struct CachePins CachePins;

CachePins *cache_pins_new(void);
void cache_pins_free(CachePins *pins);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CachePins, cache_pins_free)

/* Where the folder is, or would be. */
char *content_cache_path(const Hash *hash);

/* Adds the folder to PINS. False if it is not in the cache. */
bool content_cache_pin(const Hash *hash, CachePins *pins);

/* The same, but has FILL make it if need be. FILL may put files of its own beside the folder, and
 * must remove them. */
bool content_cache_fill(const Hash *hash, FillFunc fill, void *data, CachePins *pins,
                        Cancel *cancel, GError **error);

/* Removes what killed workers left and what has long been unused. Then, while the cache holds more
 * than LIMIT bytes or the disk is nearly full, removes what was used least recently. */
void content_cache_evict(int64_t limit);
