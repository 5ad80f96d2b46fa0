/* The files of one cache of translations (images/data/qemu/warm.h). It is bounded: when it is full,
 * it is emptied. Runs may read it at any time, but one thread at a time calls these. */
#pragma once

#include <glib.h>
#include <stdbool.h>

typedef struct TranslationCache TranslationCache;

/* FOLDER exists. LIMIT is in bytes, and at most CACHE_SIZE. */
TranslationCache *translation_cache_new(const char *folder, size_t limit);
void translation_cache_free(TranslationCache *cache);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(TranslationCache, translation_cache_free)

/* Adds BLOCKS, which are CachedBlocks. If they do not fit, it first drops all that it has, and sets
 * EMPTIED. After an error it is still sound. */
bool translation_cache_add(TranslationCache *cache, const GString *blocks, bool *emptied,
                           GError **error);
