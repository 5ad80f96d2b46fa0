/* The reading side of the cache of translations (warm.h). */
#include "guest.h"

#include "blocks.h"
#include "qemu/cacheinfo.h"

enum {
    USUAL_BLOCK_SIZE = 512
};

static const CacheIndex *cache_index;
static const uint8_t *cache_code;
static size_t index_size, code_size;

static bool is_index_whole(void)
{
    return index_size > sizeof *cache_index &&
           index_size - sizeof *cache_index == cache_index->slot_count * sizeof *cache_index->slots;
}

bool cached_blocks_open(const char *folder)
{
    if (cache_index)
        munmap((void *)cache_index, index_size);
    if (cache_code)
        munmap((void *)g_steal_pointer(&cache_code), code_size);

    g_autofree char *index_path = g_strdup_printf("%s/" CACHE_INDEX_NAME, folder);
    cache_index = blocks_map_file(index_path, PROT_READ, &index_size);
    if (!cache_index || !is_index_whole())
        return false;
    g_autofree char *code_path =
        g_strdup_printf("%s/" CACHE_CODE_NAME, folder, cache_index->generation);
    cache_code = blocks_map_file(code_path, PROT_READ, &code_size);
    return cache_code != NULL;
}

/* PLACE need not be the start of a block, nor the block be sound. */
static bool is_translation_of(size_t place, const BlockKey *key, const uint8_t *bytes)
{
    const CachedBlock *cached = (const CachedBlock *)(cache_code + place);
    return place + sizeof *cached <= code_size && memcmp(&cached->key, key, sizeof *key) == 0 &&
           place + cached_block_size(cached) <= code_size &&
           cached->checksum == cached_block_checksum(cached) &&
           memcmp(cached_block_bytes(cached), bytes, cached->byte_count) == 0;
}

/* 0 if it is not there. */
static size_t search_index(const BlockKey *key, const uint8_t *bytes)
{
    const uint64_t hash = block_hash(key, bytes);
    for (size_t probe = 0; probe < MOST_PROBES; probe++) {
        uint32_t slot = cache_index->slots[(hash + probe) & (cache_index->slot_count - 1)];
        size_t place = (size_t)(slot >> SLOT_HASH_BITS) * BLOCK_ALIGNMENT;
        if (!slot || (slot == block_slot(hash, place) && is_translation_of(place, key, bytes)))
            return place;
    }
    return 0;
}

/* Blocks lie in the order in which some run needed them, so the next in line is tried first, and is
 * fetched from memory while this one runs. */
const CachedBlock *cached_blocks_find(const BlockKey *key, vaddr pc)
{
    static __thread size_t next = BLOCK_ALIGNMENT;
    const uint8_t *bytes = g2h_untagged(pc);
    size_t place = is_translation_of(next, key, bytes) ? next : search_index(key, bytes);
    if (!place)
        return NULL;

    const CachedBlock *cached = (const CachedBlock *)(cache_code + place);
    next = place + cached_block_size(cached);
    for (size_t at = 0; at < USUAL_BLOCK_SIZE; at += qemu_dcache_linesize)
        __builtin_prefetch(cache_code + next + at);
    return cached;
}

static void copy_code(uint8_t *code, const CachedBlock *cached)
{
    memcpy(code, cached_block_bytes(cached) + cached->byte_count,
           cached->code_size + cached->unwind_size);
    for (size_t i = 0; i < cached->relocation_count; i++) {
        AddressKind kind = cached->relocations[i] % ADDRESS_KINDS;
        *(uintptr_t *)(code + cached->relocations[i] - kind) += address_base(kind);
    }
}

/* This does all that tb_gen_code() does, but for translating. */
TranslationBlock *cached_blocks_install(const CachedBlock *cached, vaddr pc)
{
    const size_t size = ROUND_UP(cached->code_size + cached->unwind_size, CODE_GEN_ALIGN);
    uint8_t *const start = tcg_ctx->code_gen_ptr;
    if (start + sizeof(TranslationBlock) + 2 * qemu_icache_linesize + size >
        (uint8_t *)tcg_ctx->code_gen_highwater)
        return NULL;

    TranslationBlock *block = tcg_tb_alloc(tcg_ctx);
    uint8_t *code = tcg_ctx->code_gen_ptr;
    *block = (TranslationBlock){
        .cs_base = cached->key.cs_base,
        .flags = cached->key.flags,
        .cflags = cached->key.cflags,
        .size = cached->size,
        .icount = cached->instructions,
        .tc = {code, cached->code_size},
        .jmp_insn_offset = {cached->jump_offsets[0], cached->jump_offsets[1]},
        .jmp_reset_offset = {cached->reset_offsets[0], cached->reset_offsets[1]},
    };
    tb_set_page_addr0(block, pc);
    copy_code(code, cached);
    qatomic_set(&tcg_ctx->code_gen_ptr, code + size);

    tcg_tb_insert(block);
    TranslationBlock *linked = tb_link_page(block);
    if (linked != block) { /* Another thread was first. */
        tcg_tb_remove(block);
        qatomic_set(&tcg_ctx->code_gen_ptr, start);
    }
    return linked;
}
