/* The table of blocks that indirect jumps lead to, in a warm or an exact run. QEMU's own is too
 * small for a runtime, each new thread starts with an empty one, and a lookup there reads the block
 * too. With no translating to do, that would be a quarter of the run's time. */
#include "guest.h"

#include "accel/tcg/tb-hash.h"
#include "blocks.h"
#include "exec/helper-proto-common.h"
#include "qemu/qht.h"

WRAP(helper_lookup_tb_ptr);
WRAP(qht_remove);

enum {
    INDEX_BITS = 16,
    CODE_BITS = 24,
    STATE_BITS = 8,
    PC_BITS = INDEX_BITS + 64 - CODE_BITS - STATE_BITS,
};

/* What a block is looked up by, besides its pc. A process has only a few. */
typedef struct {
    uint64_t cs_base;
    uint32_t flags;
    uint32_t cflags; /* Never 0 in one that is in use. */
} State;

/* Each is one word, so that threads need no lock to read it: the rest of the pc, the number of the
 * state, and where the code is. 0 is empty. */
static uint64_t targets[1 << INDEX_BITS];
static State states[1 << STATE_BITS];
static QemuSpin states_lock;

/* The function that enters translated code comes before all of it. */
static const char *code_start(void)
{
    return (const char *)tcg_qemu_tb_exec;
}

static uint64_t *target_of(vaddr pc)
{
    return &targets[(pc ^ pc >> INDEX_BITS) % ARRAY_SIZE(targets)];
}

static unsigned number_of(State state)
{
    return (state.cs_base + state.flags + ((uint64_t)state.cflags << 24)) * 0x9e3779b97f4a7c15U >>
           (64 - STATE_BITS);
}

static bool is_same_state(State a, State b)
{
    return a.cs_base == b.cs_base && a.flags == b.flags && a.cflags == b.cflags;
}

static uint64_t tag_of(vaddr pc, State state)
{
    return pc >> INDEX_BITS << STATE_BITS | number_of(state);
}

/* False if another has its number. */
static bool add_state(State state)
{
    State *known = &states[number_of(state)];
    qemu_spin_lock(&states_lock);
    if (!known->cflags)
        *known = state;
    qemu_spin_unlock(&states_lock);
    return is_same_state(*known, state);
}

void jump_targets_add(TranslationBlock *block)
{
    const vaddr pc = tb_page_addr0(block);
    const State state = {block->cs_base, block->flags, tb_cflags(block) & ~CF_INVALID};
    const size_t place = ((const char *)block->tc.ptr - code_start()) / CODE_GEN_ALIGN;
    if (place >> CODE_BITS || pc >> PC_BITS || !add_state(state))
        return;

    /* Invalidating a block marks it under this lock, and then removes it. */
    qemu_spin_lock(&block->jmp_lock);
    if (!(block->cflags & CF_INVALID))
        qatomic_store_release(target_of(pc), tag_of(pc, state) << CODE_BITS | place);
    qemu_spin_unlock(&block->jmp_lock);
}

static __attribute__((noinline)) const void *look_up_and_add(CPUArchState *env, vaddr pc)
{
    const void *code = __real_helper_lookup_tb_ptr(env);
    TranslationBlock *block = env_cpu(env)->tb_jmp_cache->array[tb_jmp_cache_hash_func(pc)].tb;
    if (!block || block->tc.ptr != code)
        return code;
    if (!qatomic_read(target_of(pc)))
        image_report_target(block);
    jump_targets_add(block);
    return code;
}

const void *__wrap_helper_lookup_tb_ptr(CPUArchState *env)
{
    CPUState *cpu = env_cpu(env);
    if (unlikely(!(cpu->tcg_cflags & CF_PCREL) || !QTAILQ_EMPTY(&cpu->breakpoints)))
        return __real_helper_lookup_tb_ptr(env);

    vaddr pc = 0;
    State state = {.cflags = cpu->tcg_cflags};
    cpu_get_tb_cpu_state(env, &pc, &state.cs_base, &state.flags);
    uint64_t target = qatomic_load_acquire(target_of(pc));
    if (unlikely(!target || target >> CODE_BITS != tag_of(pc, state) ||
                 !is_same_state(states[number_of(state)], state)))
        return look_up_and_add(env, pc);
    cpu->neg.can_do_io = true;
    return code_start() + target % (1 << CODE_BITS) * CODE_GEN_ALIGN;
}

/* QEMU's only such table is that of its blocks. */
bool __wrap_qht_remove(struct qht *table, const void *block, uint32_t hash)
{
    qatomic_set(target_of(tb_page_addr0(block)), 0);
    return __real_qht_remove(table, block, hash);
}

void jump_targets_clear(void)
{
    for (uint64_t *target = targets; target < targets + ARRAY_SIZE(targets); target++)
        if (*target) /* Writing would make the host find memory for the whole table. */
            *target = 0;
}
