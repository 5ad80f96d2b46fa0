/* Cheaper ways for QEMU to keep track of its blocks. With no translating to do, its own would take
 * much of a warm run's time. */
#include "guest.h"

#include "blocks.h"

WRAP(tcg_tb_insert);
WRAP(tcg_tb_remove);
WRAP(tcg_tb_lookup);
WRAP(tcg_region_reset_all);
WRAP(tcg_flush_jmp_cache);

/* In the order of their host code, which is that in which they are made. QEMU would keep a tree. */
static TranslationBlock **blocks;
static size_t block_count;

void __wrap_tcg_tb_insert(TranslationBlock *block)
{
    blocks = blocks ?: g_new(TranslationBlock *, tcg_code_capacity() / sizeof *block);
    qatomic_set(&blocks[block_count], block);
    qatomic_store_release(&block_count, block_count + 1);
}

/* Only ever the latest, which has not run. */
void __wrap_tcg_tb_remove(TranslationBlock *block)
{
    assert(blocks[block_count - 1] == block);
    qatomic_set(&block_count, block_count - 1);
}

/* A block's code comes right after it. */
TranslationBlock *__wrap_tcg_tb_lookup(uintptr_t host_pc)
{
    TranslationBlock *last_before = NULL;
    for (size_t low = 0, high = qatomic_load_acquire(&block_count); low < high;) {
        size_t middle = (low + high) / 2;
        TranslationBlock *block = qatomic_read(&blocks[middle]);
        if ((uintptr_t)block < host_pc) {
            last_before = block;
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return last_before && host_pc - (uintptr_t)last_before->tc.ptr < last_before->tc.size
               ? last_before
               : NULL;
}

/* QEMU empties every thread's cache of recent blocks whenever it invalidates one that works in any
 * page. A lookup refuses an invalid block anyway, so that is left until blocks' memory is reused.
 */
void __wrap_tcg_flush_jmp_cache(CPUState *cpu)
{
}

void __wrap_tcg_region_reset_all(void)
{
    CPUState *cpu = NULL;
    CPU_FOREACH (cpu) {
        __real_tcg_flush_jmp_cache(cpu);
    }
    block_count = 0;
    jump_targets_clear();
    image_forget_blocks();
    __real_tcg_region_reset_all();
}
