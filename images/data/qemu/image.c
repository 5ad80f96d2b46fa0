/* The image of a snapshot learns from its tries which blocks they need, and where jumps between
 * blocks lead.
 *
 * QEMU patches a direct jump to lead straight to its target once it has been taken, and the target
 * of any other is looked up (jump_targets.c). Without this, each try would make the same blocks and
 * find the same jumps again, and would have to copy every page of code that it patches. */
#include "guest.h"

#include "blocks.h"
#include "exact.h"
#include "qemu/rcu.h"

WRAP(tb_target_set_jmp_target);

enum {
    MOST_BLOCKS = 1 << 18,
    MOST_JUMPS = 1 << 18,
};

typedef struct {
    uint64_t pc;
    uint64_t cs_base;
    uint32_t flags;
    uint32_t cflags;
    uint64_t hash; /* Of the guest's bytes. */
    uint16_t size;
} NeededBlock;

/* Blocks are known by their code, which is at the same address in an image and its tries. */
typedef struct {
    uintptr_t from; /* 0 unless the jump is direct. */
    uintptr_t to;
    int side; /* Which of that block's two jumps it is. */
} Jump;

typedef struct {
    size_t block_count;
    size_t jump_count;
    NeededBlock blocks[MOST_BLOCKS];
    Jump jumps[MOST_JUMPS];
} ImageReport;

static ImageReport *report; /* Shared by an image, its tries and the run that made it; or NULL. */
static uintptr_t image_end; /* The blocks below this are the image's own. */

/* Code that can be written to is made at run time, and would need watching. */
static bool is_fixed_code(vaddr pc, size_t size)
{
    const int rights = PAGE_EXEC | PAGE_WRITE_ORG;
    return (page_get_flags((abi_ulong)pc) & rights) == PAGE_EXEC &&
           (page_get_flags((abi_ulong)(pc + size - 1)) & rights) == PAGE_EXEC;
}

static uint64_t hash_of_code(vaddr pc, size_t size)
{
    return block_hash_add(0, g2h_untagged(pc), size);
}

void image_report_block(const TranslationBlock *block)
{
    const vaddr pc = tb_page_addr0(block);

    if (report && report->block_count < MOST_BLOCKS && is_fixed_code(pc, block->size))
        report->blocks[report->block_count++] = (NeededBlock){
            pc,         block->cs_base, block->flags, block->cflags, hash_of_code(pc, block->size),
            block->size};
}

static void report_jump(const TranslationBlock *from, int side, const TranslationBlock *to)
{
    if ((uintptr_t)from < image_end && (uintptr_t)to < image_end && report->jump_count < MOST_JUMPS)
        report->jumps[report->jump_count++] =
            (Jump){from ? (uintptr_t)from->tc.ptr : 0, (uintptr_t)to->tc.ptr, side};
}

void image_report_target(const TranslationBlock *block)
{
    report_jump(NULL, 0, block);
}

void image_forget_blocks(void)
{
    image_end = 0;
}

/* QEMU is patching a direct jump, or with no target, undoing that. */
void __wrap_tb_target_set_jmp_target(const TranslationBlock *block, int side, uintptr_t jump,
                                     uintptr_t writable_jump)
{
    const TranslationBlock *to = (const TranslationBlock *)(block->jmp_dest[side] & ~1);

    if (image_end && to && block->jmp_target_addr[side] == (uintptr_t)to->tc.ptr)
        report_jump(block, side, to);
    __real_tb_target_set_jmp_target(block, side, jump, writable_jump);
}

static TranslationBlock *valid_block(uintptr_t code)
{
    TranslationBlock *block = tcg_tb_lookup(code);
    return block && !(block->cflags & CF_INVALID) ? block : NULL;
}

/* A try makes again the blocks that have its points, so some are here already. */
static void learn_block(NeededBlock needed)
{
    static GHashTable *done;

    done = done ?: g_hash_table_new(NULL, NULL);
    if (needed.size > 0 && needed.size <= TARGET_PAGE_SIZE &&
        is_fixed_code(needed.pc, needed.size) &&
        hash_of_code(needed.pc, needed.size) == needed.hash &&
        !farm_kernel->watches(needed.pc, needed.size) &&
        g_hash_table_add(done, (void *)(needed.pc ^ (uint64_t)needed.flags << 32)))
        tb_gen_code(thread_cpu, needed.pc, needed.cs_base, needed.flags, (int)needed.cflags);
}

static void learn_jump(Jump jump)
{
    TranslationBlock *to = valid_block(jump.to), *from = valid_block(jump.from);
    const int side = jump.side & 1;

    if (to && !jump.from)
        jump_targets_add(to);
    if (!to || !from || from->jmp_dest[side] ||
        from->jmp_reset_offset[side] == TB_JMP_OFFSET_INVALID)
        return;
    /* As QEMU's tb_add_jump(), which is private to it. */
    from->jmp_dest[side] = (uintptr_t)to;
    from->jmp_list_next[side] = to->jmp_list_head;
    to->jmp_list_head = (uintptr_t)from | side;
    tb_set_jmp_target(from, side, (uintptr_t)to->tc.ptr);
}

int farm_image_fork(void)
{
    ImageReport *fresh = mmap(NULL, sizeof *report, PROT_READ | PROT_WRITE,
                              MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    report = fresh == MAP_FAILED ? NULL : fresh;
    image_end = report ? (uintptr_t)tcg_ctx->code_gen_ptr : 0;

    rcu_disable_atfork();
    pid_t pid = fork();
    rcu_enable_atfork();
    return pid;
}

void farm_image_learn(void)
{
    ImageReport *learned = g_steal_pointer(&report);

    if (!learned)
        return;
    image_end = 0;
    blocks_open_cache();
    mmap_lock();
    /* Half of the room for code stays free for tries. */
    for (size_t i = 0;
         i < MIN(learned->block_count, MOST_BLOCKS) && tcg_code_size() < tcg_code_capacity() / 2;
         i++)
        learn_block(learned->blocks[i]);
    mmap_unlock();
    for (size_t i = 0; i < MIN(learned->jump_count, MOST_JUMPS); i++)
        learn_jump(learned->jumps[i]);
    learned->block_count = learned->jump_count = 0;
    report = learned;
    image_end = (uintptr_t)tcg_ctx->code_gen_ptr;
}
