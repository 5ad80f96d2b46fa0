#include "workers/engine/translation_cache.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "images/data/qemu/warm.h"

typedef struct {
    uint32_t hash; /* Enough of it to pick a slot. */
    uint32_t slot;
} IndexEntry;

struct TranslationCache {
    char *folder;
    size_t limit;
    unsigned generation;
    size_t size; /* Of the file of code. It starts with a gap, so that no slot is 0. */
    GArray *entries;
};

TranslationCache *translation_cache_new(const char *folder, size_t limit)
{
    TranslationCache *cache = g_new(TranslationCache, 1);
    *cache = (TranslationCache){g_strdup(folder), limit, 0, BLOCK_ALIGNMENT,
                                g_array_new(FALSE, FALSE, sizeof(IndexEntry))};
    return cache;
}

void translation_cache_free(TranslationCache *cache)
{
    g_free(cache->folder);
    g_array_unref(cache->entries);
    g_free(cache);
}

static char *code_path(const TranslationCache *cache)
{
    return g_strdup_printf("%s/" CACHE_CODE_NAME, cache->folder, cache->generation);
}

/* Processes that have the old file keep it. Those that start before the next index find none. */
static void empty(TranslationCache *cache)
{
    g_autofree char *path = code_path(cache);
    unlink(path);
    cache->generation++;
    cache->size = BLOCK_ALIGNMENT;
    g_array_set_size(cache->entries, 0);
}

/* The size of the whole blocks at the start of BLOCKS that fit in LIMIT bytes. */
static size_t fitting_size(const GString *blocks, size_t limit)
{
    const size_t end = MIN(blocks->len, limit);
    size_t size = 0;
    while (end - size >= sizeof(CachedBlock) &&
           end - size >= cached_block_size((const CachedBlock *)(blocks->str + size)))
        size += cached_block_size((const CachedBlock *)(blocks->str + size));
    return size;
}

static bool append_code(TranslationCache *cache, const char *blocks, size_t size, GError **error)
{
    g_autofree char *path = code_path(cache);
    g_auto(Fd) file = open(path, O_WRONLY | O_CREAT | O_CLOEXEC, 0644);
    if (file < 0 || lseek(file, (off_t)cache->size, SEEK_SET) < 0 ||
        !files_write_all(file, blocks, size))
        return error_errno(error, "cannot write %s", path);

    for (size_t at = 0; at < size;) {
        const CachedBlock *block = (const CachedBlock *)(blocks + at);
        uint64_t hash = block_hash(&block->key, cached_block_bytes(block));
        IndexEntry entry = {(uint32_t)hash, block_slot(hash, cache->size + at)};
        g_array_append_val(cache->entries, entry);
        at += cached_block_size(block);
    }
    cache->size += size;
    return true;
}

/* One that has no free slot near its own is left out. */
static void add_to_index(CacheIndex *index, const IndexEntry *entry)
{
    for (uint32_t probe = 0; probe < MOST_PROBES; probe++) {
        uint32_t *slot = &index->slots[(entry->hash + probe) & (index->slot_count - 1)];
        if (!*slot) {
            *slot = entry->slot;
            return;
        }
    }
}

static bool write_index(const TranslationCache *cache, GError **error)
{
    const uint32_t slot_count = 2U << g_bit_storage(cache->entries->len);
    const size_t size = sizeof(CacheIndex) + slot_count * sizeof(uint32_t);
    g_autofree CacheIndex *index = g_malloc0(size);
    *index = (CacheIndex){cache->generation, slot_count};
    /* The latest first, since blocks that start alike are often versions of one. */
    for (guint i = cache->entries->len; i-- > 0;)
        add_to_index(index, &g_array_index(cache->entries, IndexEntry, i));

    /* files_write() would wait for the disk, and this need not outlast a crash. */
    g_autofree char *path = g_build_filename(cache->folder, CACHE_INDEX_NAME, NULL);
    g_autofree char *next = g_strconcat(path, ".next", NULL);
    return g_file_set_contents_full(next, (const char *)index, (gssize)size,
                                    G_FILE_SET_CONTENTS_NONE, 0644, error) &&
           (rename(next, path) == 0 || error_errno(error, "cannot write %s", path));
}

bool translation_cache_add(TranslationCache *cache, const GString *blocks, bool *emptied,
                           GError **error)
{
    *emptied = blocks->len > cache->limit - cache->size;
    if (*emptied)
        empty(cache);
    return append_code(cache, blocks->str, fitting_size(blocks, cache->limit - cache->size),
                       error) &&
           write_index(cache, error);
}
