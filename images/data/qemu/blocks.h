/* What the files that make warm starts (warm.h) share. */
#pragma once

#include "guest.h"

#include "warm.h"

/* A relocation is the offset of an aligned word of a block's code, plus the kind of address that
 * the word holds. In the cache, the word is relative to that kind's base. */
typedef enum {
    ADDRESS_HELPER,   /* In QEMU's program. */
    ADDRESS_EPILOGUE, /* In the code by which every block returns to QEMU. */
    ADDRESS_KINDS,
} AddressKind;

extern const char __executable_start[];

static inline uintptr_t address_base(AddressKind kind)
{
    return (uintptr_t)(kind == ADDRESS_HELPER ? __executable_start : tcg_code_gen_epilogue);
}

/* blocks.c */

/* Before the guest's first instruction. */
void blocks_start(CPUState *cpu);
/* Again, for what has been added to it since. Not while another thread runs. */
void blocks_open_cache(void);
/* All of a file, which it does not leave open. NULL if it cannot be mapped. */
void *blocks_map_file(const char *path, int protection, size_t *size);

/* cached_blocks.c */

/* False if FOLDER has no cache. */
bool cached_blocks_open(const char *folder);
/* The translation of the code at PC, whose page must be executable and safe from writes; or NULL.
 */
const CachedBlock *cached_blocks_find(const BlockKey *key, vaddr pc);
/* Makes it one of QEMU's own blocks. NULL if QEMU has no room. */
TranslationBlock *cached_blocks_install(const CachedBlock *cached, vaddr pc);

/* jump_targets.c */

void jump_targets_add(TranslationBlock *block);
/* As QEMU drops all its code. */
void jump_targets_clear(void);

/* image.c */

/* This process has had to make BLOCK. */
void image_report_block(const TranslationBlock *block);
/* An indirect jump has led to BLOCK, and no other had its place in the table of targets. */
void image_report_target(const TranslationBlock *block);
/* As QEMU drops all its code. */
void image_forget_blocks(void);

/* translator.c */

_Noreturn void translator_run(CPUState *cpu, const char *records_path);
