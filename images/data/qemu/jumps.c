/* Quicker jumps between blocks, in an exact run.
 *
 * QEMU patches a direct jump to lead straight to its target once it has been taken, and looks the
 * target of any other jump up in a small table for each thread. Here all threads share one large
 * table, which they can since only one runs at a time. And the image of a snapshot learns both
 * kinds of jump from its tries. Otherwise each try would find them all again, and would have to
 * copy every page of code that it patches. */
#include "guest.h"

#include "exact.h"
#include "exec/helper-proto-common.h"
#include "qemu/qht.h"

WRAP(helper_lookup_tb_ptr);
WRAP(qht_remove);
WRAP(qht_reset_size);
WRAP(tb_target_set_jmp_target);

#include "accel/tcg/tb-context.h"
#include "accel/tcg/tb-hash.h"
#include "accel/tcg/tb-jmp-cache.h"

enum {
    TARGET_BITS = 15,
    MOST_JUMPS = 1 << 18,
};

/* All that a lookup needs, so that it reads one cache line. */
typedef struct {
    uint64_t pc;
    uint64_t cs_base;
    uint32_t flags;
    uint32_t cflags; /* Never 0 in an exact run, so no lookup matches an empty entry. */
    const void *code;
} Target;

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

static Target targets[1 << TARGET_BITS] QEMU_ALIGNED(sizeof(Target));
static JumpReport *report;  /* Shared by an image and its tries. */
static uintptr_t image_end; /* In a try, the blocks below this are the image's own. */

static Target *target_for(vaddr pc)
{
    return &targets[(pc ^ pc >> TARGET_BITS) % ARRAY_SIZE(targets)];
}

static void remember(const TranslationBlock *block)
{
    vaddr pc = tb_page_addr0(block);
    *target_for(pc) = (Target){pc, block->cs_base, block->flags, block->cflags, block->tc.ptr};
}

static void report_jump(const TranslationBlock *from, int side, const TranslationBlock *to)
{
    if ((uintptr_t)from < image_end && (uintptr_t)to < image_end && report->count < MOST_JUMPS)
        report->jumps[report->count++] =
            (Jump){from ? (uintptr_t)from->tc.ptr : 0, (uintptr_t)to->tc.ptr, side};
}

static __attribute__((noinline)) const void *look_up_slowly(CPUArchState *env, vaddr pc)
{
    const void *code = __real_helper_lookup_tb_ptr(env);
    const TranslationBlock *block =
        env_cpu(env)->tb_jmp_cache->array[tb_jmp_cache_hash_func(pc)].tb;

    if (code == tcg_code_gen_epilogue || tb_page_addr0(block) != pc)
        return code;
    if (!target_for(pc)->code)
        report_jump(NULL, 0, block);
    remember(block);
    return code;
}

const void *__wrap_helper_lookup_tb_ptr(CPUArchState *env)
{
    const CPUState *cpu = env_cpu(env);
    if (!exact_running || !QTAILQ_EMPTY(&cpu->breakpoints))
        return __real_helper_lookup_tb_ptr(env);

    vaddr pc = 0;
    uint64_t cs_base = 0;
    uint32_t flags = 0;
    cpu_get_tb_cpu_state(env, &pc, &cs_base, &flags);
    const Target *target = target_for(pc);
    bool known = target->pc == pc && target->cs_base == cs_base && target->flags == flags &&
                 target->cflags == cpu->tcg_cflags;
    return likely(known) ? target->code : look_up_slowly(env, pc);
}

/* QEMU is dropping one block. */
bool __wrap_qht_remove(struct qht *table, const void *entry, uint32_t hash)
{
    const TranslationBlock *block = entry;

    if (exact_running && table == &tb_ctx.htable &&
        target_for(tb_page_addr0(block))->code == block->tc.ptr)
        *target_for(tb_page_addr0(block)) = (Target){0};
    return __real_qht_remove(table, entry, hash);
}

/* It is dropping them all. */
bool __wrap_qht_reset_size(struct qht *table, size_t size)
{
    if (exact_running && table == &tb_ctx.htable) {
        memset(targets, 0, sizeof targets);
        image_end = 0;
    }
    return __real_qht_reset_size(table, size);
}

/* It is patching a direct jump, or with no target, undoing that. */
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
        remember(to);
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
