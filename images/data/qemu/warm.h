/* Warm starts: the files through which QEMU's translations pass from earlier runs to later ones.
 *
 * A short test spends most of its time translating code that the test before it translated too. So
 * each process reports the guest's bytes of every block that it had to translate (blocks.c). The
 * farm picks those that a second run needed as well (workers/engine/translations.c), has a QEMU
 * that runs no guest translate them again (translator.c), and adds the results to a cache. A
 * process that needs a block, and has the same bytes, copies it from there (cached_blocks.c).
 *
 * Runs can only read the cache, and a block is only ever used for the bytes that it was made from.
 * So a run that is careless with its report can make later runs slower, but not different. The same
 * goes for damage to the cache's files, since each block has a checksum. Blocks do not depend on
 * the page that they are in, so any process of any test can use them. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "hooks.h"

/* The file, a BlockReport, to which a process adds the blocks that it translates. */
#define HOOK_REPORT HOOK_PREFIX "REPORT"
/* The cache's folder. */
#define HOOK_CACHE HOOK_PREFIX "CACHE"
/* A file of BlockRecords. QEMU writes a CachedBlock for each to its output, and runs nothing. */
#define HOOK_TRANSLATE HOOK_PREFIX "TRANSLATE"

/* In the cache's folder: a CacheIndex, which is replaced whole, and a file of CachedBlocks, which
 * only grows. The second is named for the index's generation. */
#define CACHE_INDEX_NAME "index"
#define CACHE_CODE_NAME "code-%u"

/* Moving translated code to another process takes knowledge of the host's instructions. */
#ifdef __x86_64__
#define WARM_STARTS_WORK true
#else
#define WARM_STARTS_WORK false
#endif

enum {
    BLOCK_PAGE = 4096,
    /* A block's size is not known before it is found, so it is looked up by this many bytes. */
    BLOCK_PREFIX = 24,
    BLOCK_ALIGNMENT = 8, /* Of records and cached blocks. */
    REPORT_SIZE = 16 << 20,
    /* A slot of the index has a block's place, in units of BLOCK_ALIGNMENT, above part of its hash.
     */
    SLOT_HASH_BITS = 8,
    CACHE_SIZE = BLOCK_ALIGNMENT << (32 - SLOT_HASH_BITS),
    MOST_PROBES = 32, /* A block is at most this many slots after the one that its hash picks. */
};

/* All that a translation depends on, besides the guest's bytes and the model of processor. */
typedef struct {
    uint64_t cs_base;
    uint32_t flags;
    uint32_t cflags;
    uint32_t offset;         /* Into its page. */
    uint32_t has_guest_base; /* The guest's addresses are not the host's. */
} BlockKey;

typedef struct {
    BlockKey key;
    uint64_t pc;
    uint16_t size;
    uint16_t byte_count; /* At least `size`: the prefix, and all that translating looked at. */
    _Atomic bool whole;  /* A run may be killed halfway through a record. */
    uint8_t bytes[];
} BlockRecord;

/* Shared by all of a run's processes. */
typedef struct {
    _Atomic size_t used; /* Passes REPORT_SIZE when it is full. */
    uint8_t records[REPORT_SIZE];
} BlockReport;

/* Followed by its relocations, the guest's bytes, and the host's code. */
typedef struct {
    uint64_t checksum; /* Of all the rest. */
    BlockKey key;
    uint16_t size;
    uint16_t byte_count;
    uint16_t instructions;
    uint16_t relocation_count;
    uint16_t code_size;
    uint16_t unwind_size; /* Of QEMU's table after the code, which finds the guest's pc in it. */
    uint16_t jump_offsets[2];
    uint16_t reset_offsets[2];
    uint16_t relocations[];
} CachedBlock;

typedef struct {
    uint32_t generation;
    uint32_t slot_count; /* A power of two. */
    uint32_t slots[];    /* 0 is empty. */
} CacheIndex;

static inline size_t block_align(size_t size)
{
    return (size + BLOCK_ALIGNMENT - 1) / BLOCK_ALIGNMENT * BLOCK_ALIGNMENT;
}

static inline size_t block_prefix_size(const BlockKey *key)
{
    return BLOCK_PAGE - key->offset < BLOCK_PREFIX ? BLOCK_PAGE - key->offset : BLOCK_PREFIX;
}

static inline uint64_t block_hash_add(uint64_t hash, const void *data, size_t size)
{
    for (size_t at = 0; at < size; at += sizeof hash) {
        uint64_t word = 0;
        if (size - at >= sizeof word)
            memcpy(&word, (const char *)data + at, sizeof word);
        else
            memcpy(&word, (const char *)data + at, size - at);
        hash = (hash ^ word) * 0x9e3779b97f4a7c15U;
        hash ^= hash >> 32;
    }
    return hash;
}

/* The low bits pick the slot, and the high ones are kept in it. */
static inline uint64_t block_hash(const BlockKey *key, const uint8_t *bytes)
{
    return block_hash_add(block_hash_add(0, key, sizeof *key), bytes, block_prefix_size(key));
}

static inline uint32_t block_slot(uint64_t hash, size_t place)
{
    return (uint32_t)(place / BLOCK_ALIGNMENT << SLOT_HASH_BITS | hash >> (64 - SLOT_HASH_BITS));
}

static inline size_t block_record_size(size_t byte_count)
{
    return block_align(offsetof(BlockRecord, bytes) + byte_count);
}

/* The record at *AT of SIZE bytes, which it steps past. NULL if there is no sound one. */
static inline const BlockRecord *block_record_next(const uint8_t *records, size_t size, size_t *at)
{
    const BlockRecord *record = (const BlockRecord *)(records + *at);
    if (size - *at < sizeof *record || !record->whole ||
        size - *at < block_record_size(record->byte_count) || record->key.offset >= BLOCK_PAGE ||
        record->byte_count > BLOCK_PAGE - record->key.offset ||
        record->byte_count < block_prefix_size(&record->key) || record->byte_count < record->size)
        return NULL;
    *at += block_record_size(record->byte_count);
    return record;
}

static inline const uint8_t *cached_block_bytes(const CachedBlock *block)
{
    return (const uint8_t *)(block->relocations + block->relocation_count);
}

static inline size_t cached_block_size(const CachedBlock *block)
{
    return block_align(offsetof(CachedBlock, relocations) +
                       block->relocation_count * sizeof *block->relocations + block->byte_count +
                       block->code_size + block->unwind_size);
}

/* Every block that a run uses is checked, so this is quicker than block_hash_add(). */
static inline uint64_t cached_block_checksum(const CachedBlock *block)
{
    const size_t size = cached_block_size(block);
    uint64_t sum = 0;
    for (size_t at = sizeof block->checksum; at < size; at += sizeof sum) {
        uint64_t word = 0;
        memcpy(&word, (const char *)block + at, sizeof word);
        sum = (sum << 7 | sum >> 57) + word;
    }
    return sum;
}
