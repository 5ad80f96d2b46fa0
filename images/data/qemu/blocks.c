/* Translation ahead of time. A short run spends most of its time translating the code that the run
 * before it translated too. So some runs report each block that they translate, with its bytes, and
 * the zygote translates those bytes again, but does not tell QEMU where the results belong. When a
 * later run needs a block, and has the same bytes at the same address, it takes the zygote's.
 *
 * The zygote never runs guest code, and a block is only ever used for the bytes that it was made
 * from. So a run that is careless with the report can make later runs slower, but not different.
 *
 * The image of a snapshot learns from its tries in the same way, but has the code in place. */
#include "guest.h"

#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>

#include "exact.h"
#include "exec/plugin-gen.h"
#include "exec/translator.h"
#include "qemu/plugin.h"
#include "qemu/rcu.h"
#include "warm.h"

WRAP(tb_gen_code);
WRAP(tb_link_page);
WRAP(plugin_gen_tb_start);
WRAP(get_page_addr_code_hostp);
WRAP(tcg_cflags_set);
WRAP(tb_flush);
WRAP(tcg_region_reset_all);
WRAP(qemu_plugin_user_exit);

/* What QEMU looks a block up by, and the size of its guest code. */
typedef struct {
    uint64_t pc;
    uint64_t cs_base;
    uint32_t flags;
    uint32_t cflags;
    uint16_t size;
} Block;

/* While it is true, a block's code is nowhere in the guest's memory. */
static bool translating_ahead;

enum {
    REPORT_SIZE = 32 << 20,
    FIRST_SLOTS = 4096,
    MOST_SLOTS = 1 << 21,
    LARGEST_PAGE = 65536,
};

typedef struct {
    Block block;
    _Atomic bool whole; /* A run may be killed halfway through a record. */
    uint8_t bytes[];
} Record;

/* Shared by the zygote and its runs. */
typedef struct {
    _Atomic size_t used;
    _Alignas(Record) uint8_t records[REPORT_SIZE];
} Report;

typedef struct {
    uint64_t pc; /* Here too, so that a search reads nothing but slots. */
    TranslationBlock *block;
    const Record *source; /* A private copy. */
} Slot;

/* All mapped at the start. An x86-64 guest's libraries go wherever the host has room, so a later
 * mapping of the zygote's would move them away from what it has translated. */
typedef struct {
    Slot slots[2 * MOST_SLOTS]; /* A table of N slots starts at N. */
    uint8_t taken[MOST_SLOTS];
    _Alignas(Record) uint8_t sources[REPORT_SIZE];
} Room;

/* Guarded by QEMU's mmap_lock, as all translation is. */
static Report *report;
static Room *room;
static uint8_t *sources, *sources_end; /* The room left for private copies of records. */
static Slot *slots;
static size_t slot_count; /* A power of two. */
static size_t block_count;
static uint8_t *taken; /* A flag for each slot; not NULL in a run, until QEMU drops all its code. */
static bool reporting;
static bool
    reporting_to_image; /* Which, unlike the zygote, has not got the blocks in `slots` ready. */
static __thread bool flush_is_needless;

static uint8_t stage[2 * LARGEST_PAGE]; /* The pages of the block that the zygote is translating. */
static uint64_t stage_address;

static size_t record_size(size_t code_size)
{
    return (sizeof(Record) + code_size + _Alignof(Record) - 1) & -_Alignof(Record);
}

static bool same_key(const Block *a, const Block *b)
{
    return a->pc == b->pc && a->cs_base == b->cs_base && a->flags == b->flags &&
           a->cflags == b->cflags;
}

/* The one that has KEY, or else the empty one where it belongs. */
static Slot *find_slot(const Block *key)
{
    size_t index = (size_t)(((key->pc ^ key->cflags) * 0x9e3779b97f4a7c15U) >> 32);
    for (;; index++) {
        Slot *slot = &slots[index & (slot_count - 1)];
        if (!slot->block || (slot->pc == key->pc && same_key(&slot->source->block, key)))
            return slot;
    }
}

static bool grow_table(void)
{
    Slot *old = slots;
    size_t old_count = slot_count;
    size_t count = old ? 2 * old_count : FIRST_SLOTS;
    if (count > MOST_SLOTS)
        return false;
    slots = room->slots + count;
    slot_count = count;
    for (size_t i = 0; old && i < old_count; i++)
        if (old[i].block)
            *find_slot(&old[i].source->block) = old[i];
    if (old)
        madvise(old, old_count * sizeof *old, MADV_DONTNEED);
    return true;
}

static Report *report_new(void)
{
    return mmap(NULL, sizeof *report, PROT_READ | PROT_WRITE,
                MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
}

bool blocks_start(void)
{
    report = report_new();
    room = mmap(NULL, sizeof *room, PROT_READ | PROT_WRITE,
                MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (report == MAP_FAILED || room == MAP_FAILED)
        return false;
    sources = room->sources;
    sources_end = sources + REPORT_SIZE;
    return grow_table();
}

tb_page_addr_t __wrap_get_page_addr_code_hostp(CPUArchState *env, vaddr address, void **host)
{
    if (!translating_ahead)
        return __real_get_page_addr_code_hostp(env, address, host);
    *host = stage + (address - stage_address);
    return address;
}

TranslationBlock *__wrap_tb_link_page(TranslationBlock *block)
{
    return translating_ahead ? block : __real_tb_link_page(block);
}

/* Preparing a block for a plugin slows its translation, and most blocks get nothing. */
bool __wrap_plugin_gen_tb_start(CPUState *cpu, const DisasContextBase *block)
{
    const size_t longest_instruction = 15;
    size_t most = TARGET_PAGE_SIZE - block->pc_first % TARGET_PAGE_SIZE + longest_instruction;

    if (farm_kernel && (translating_ahead || !farm_kernel->watches(block->pc_first, most)))
        return false;
    return __real_plugin_gen_tb_start(cpu, block);
}

static void translate(const Record *record)
{
    const Block *key = &record->block;
    size_t offset = key->pc % TARGET_PAGE_SIZE;
    if (offset + key->size > sizeof stage || (2 * block_count >= slot_count && !grow_table()))
        return;
    Slot *slot = find_slot(key);
    /* Translating would protect a page of the zygote's that runs may write to. */
    if (slot->block || page_get_flags((abi_ulong)key->pc) & PAGE_WRITE_ORG)
        return;

    stage_address = key->pc - offset;
    memcpy(stage + offset, record->bytes, key->size);
    TranslationBlock *block =
        __real_tb_gen_code(thread_cpu, key->pc, key->cs_base, key->flags, (int)key->cflags);
    if (block->size <= key->size && record_size(key->size) <= (size_t)(sources_end - sources)) {
        *slot = (Slot){key->pc, block, memcpy(sources, record, record_size(key->size))};
        sources += record_size(key->size);
        block_count++;
    }
}

static void learn_each(void (*learn)(const Record *record))
{
    size_t used = report->used < REPORT_SIZE ? report->used : REPORT_SIZE;
    if (used == 0)
        return;
    mmap_lock();
    /* Half of the room for code stays free for runs. */
    for (size_t at = 0; at + sizeof(Record) <= used && tcg_code_size() < tcg_code_capacity() / 2;) {
        const Record *record = (const Record *)(report->records + at);
        at += record_size(record->block.size);
        if (!record->whole || at > used)
            break;
        learn(record);
    }
    mmap_unlock();
    madvise(report, sizeof *report, MADV_REMOVE);
}

void blocks_learn(void)
{
    translating_ahead = true;
    learn_each(translate);
    translating_ahead = false;
}

void blocks_use(bool report_blocks)
{
    reporting = report_blocks;
    taken = room->taken;
}

/* Code that can be written to is made at run time, and would need watching. */
static bool is_fixed_code(uint64_t pc, size_t size)
{
    for (uint64_t page = pc / TARGET_PAGE_SIZE; page <= (pc + size - 1) / TARGET_PAGE_SIZE; page++)
        if ((page_get_flags((abi_ulong)(page * TARGET_PAGE_SIZE)) & (PAGE_EXEC | PAGE_WRITE_ORG)) !=
            PAGE_EXEC)
            return false;
    return true;
}

static void report_block(const Block *key, size_t size)
{
    size_t at = atomic_fetch_add(&report->used, record_size(size));
    if (at > REPORT_SIZE - record_size(size))
        return;
    Record *record = (Record *)(report->records + at);
    record->block = *key;
    record->block.size = (uint16_t)size;
    memcpy(record->bytes, g2h_untagged(key->pc), size);
    record->whole = true;
}

static bool fits(const Record *source)
{
    uint64_t pc = source->block.pc;
    size_t size = source->block.size;
    return is_fixed_code(pc, size) && memcmp(g2h_untagged(pc), source->bytes, size) == 0 &&
           !(farm_kernel && farm_kernel->watches(pc, size));
}

static TranslationBlock *take_block(const Slot *slot)
{
    if (!slot || !slot->block || taken[slot - slots] || !fits(slot->source))
        return NULL;
    taken[slot - slots] = true;
    return __real_tb_link_page(slot->block);
}

TranslationBlock *__wrap_tb_gen_code(CPUState *cpu, vaddr pc, uint64_t cs_base, uint32_t flags,
                                     int cflags)
{
    const Block key = {pc, cs_base, flags, (uint32_t)cflags, 0};
    const Slot *slot = taken ? find_slot(&key) : NULL;
    TranslationBlock *block =
        take_block(slot) ?: __real_tb_gen_code(cpu, pc, cs_base, flags, cflags);
    bool wanted = reporting_to_image || (reporting && slot && !slot->block);

    /* A block that was cut short at the end of a thread's turn is unlikely to be needed again. */
    if (wanted && block->cflags == key.cflags && !(cflags & CF_COUNT_MASK) &&
        is_fixed_code(pc, block->size))
        report_block(&key, block->size);
    return block;
}

/* From now on this process and its forks report to the image, and no longer to the zygote. */
int farm_image_fork(void)
{
    Report *fresh = report_new();
    reporting = false;
    reporting_to_image = fresh != MAP_FAILED;
    report = reporting_to_image ? fresh : NULL;

    rcu_disable_atfork();
    pid_t pid = fork();
    rcu_enable_atfork();
    return pid;
}

/* A try translates again the blocks that have its points, so some are here already. */
static void translate_in_place(const Record *record)
{
    static GHashTable *done;
    const Block *key = &record->block;

    done = done ?: g_hash_table_new(NULL, NULL);
    if (key->size > 0 && fits(record) &&
        g_hash_table_add(done, (void *)(key->pc ^ (uint64_t)key->flags << 32)))
        __wrap_tb_gen_code(thread_cpu, key->pc, key->cs_base, key->flags, (int)key->cflags);
}

void farm_image_learn(void)
{
    if (!reporting_to_image)
        return;
    reporting_to_image = false;
    learn_each(translate_in_place);
    reporting_to_image = true;
}

/* As a guest starts its second thread or shares memory, QEMU changes to code that is safe for that,
 * and drops what it has. That only frees room, since the two kinds are looked up apart. An exact
 * run has one thread at a time, and needs neither step. */
void __wrap_tcg_cflags_set(CPUState *cpu, uint32_t flags)
{
    flush_is_needless = (taken || exact_running) && flags == CF_PARALLEL;
    if (!exact_running || flags != CF_PARALLEL)
        __real_tcg_cflags_set(cpu, flags);
}

void __wrap_tb_flush(CPUState *cpu)
{
    if (!flush_is_needless)
        __real_tb_flush(cpu);
    flush_is_needless = false;
}

/* It does so as the guest exits too, which would touch every page that it shares with the zygote.
 * No guest code runs after that. */
void __wrap_qemu_plugin_user_exit(void)
{
    flush_is_needless = taken || exact_running;
    __real_qemu_plugin_user_exit();
}

void __wrap_tcg_region_reset_all(void)
{
    taken = NULL;
    __real_tcg_region_reset_all();
}
