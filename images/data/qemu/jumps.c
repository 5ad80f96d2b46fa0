/* The image of a snapshot learns from its tries where jumps between blocks lead.
 *
 * QEMU patches a direct jump to lead straight to its target once it has been taken, and the target
 * of any other is looked up (jump_targets.c). Without this, each try would find them all again, and
 * would have to copy every page of code that it patches. */
#include "guest.h"

#include "blocks.h"
#include "exact.h"

WRAP(tb_target_set_jmp_target);

enum {
    MOST_JUMPS = 1 << 18,
};

/* Blocks are known by their code, which is at the same address in an image and its tries. */
typedef struct {
    uintptr_t from; /* 0 unless the jump is direct. */
    uintptr_t to;
    int side; /* Which of that block's two jumps it is. */
} Jump;

typedef struct {
    size_t count;
    Jump jumps[MOST_JUMPS];
} JumpReport;

static JumpReport *report;  /* Shared by an image and its tries. */
static uintptr_t image_end; /* In a try, the blocks below this are the image's own. */

static void report_jump(const TranslationBlock *from, int side, const TranslationBlock *to)
{
    if ((uintptr_t)from < image_end && (uintptr_t)to < image_end && report->count < MOST_JUMPS)
        report->jumps[report->count++] =
            (Jump){from ? (uintptr_t)from->tc.ptr : 0, (uintptr_t)to->tc.ptr, side};
}

void jumps_report_target(const TranslationBlock *block)
{
    report_jump(NULL, 0, block);
}

void jumps_clear(void)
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

static void learn(Jump jump)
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

void farm_image_learn_jumps(void)
{
    report = report
                 ?: mmap(NULL, sizeof *report, PROT_READ | PROT_WRITE,
                         MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (report == MAP_FAILED)
        return;
    image_end = 0;
    for (size_t i = 0; i < MIN(report->count, MOST_JUMPS); i++)
        learn(report->jumps[i]);
    report->count = 0;
    image_end = (uintptr_t)tcg_ctx->code_gen_ptr;
}
