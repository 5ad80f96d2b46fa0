/* Where a process gets its blocks of translated code: from the cache of a warm start (warm.h), or
 * else from QEMU, and then it reports them. */
#include "guest.h"

#include "blocks.h"
#include "exact.h"
#include "exec/plugin-gen.h"
#include "exec/translator.h"
#include "qemu/plugin.h"

WRAP(tb_gen_code);
WRAP(plugin_gen_tb_start);
WRAP(tcg_cflags_set);
WRAP(tb_flush);
WRAP(qemu_plugin_user_exit);

enum {
    LONGEST_INSTRUCTION = 15
};

static bool has_cache;
static BlockReport *report; /* Or NULL. */
static __thread bool flush_is_needless;

void *blocks_map_file(const char *path, int protection, size_t *size)
{
    struct stat file = {0};
    int fd = open(path, (protection & PROT_WRITE ? O_RDWR : O_RDONLY) | O_CLOEXEC);
    if (fd < 0)
        return NULL;
    void *start =
        fstat(fd, &file) < 0 ? MAP_FAILED : mmap(NULL, file.st_size, protection, MAP_SHARED, fd, 0);
    close(fd);
    *size = file.st_size;
    return start == MAP_FAILED ? NULL : start;
}

void blocks_open_cache(void)
{
    has_cache = getenv(HOOK_CACHE) && cached_blocks_open(getenv(HOOK_CACHE));
}

void blocks_start(CPUState *cpu)
{
    size_t size = 0;
    if (getenv(HOOK_TRANSLATE))
        translator_run(cpu, getenv(HOOK_TRANSLATE));
    if (getenv(HOOK_REPORT))
        report = blocks_map_file(getenv(HOOK_REPORT), PROT_READ | PROT_WRITE, &size);
    if (size != sizeof *report)
        report = NULL;
    blocks_open_cache();
    /* As in QEMU's system emulators, code then works in any page. It cannot be mixed with the other
     * kind, which no exact run uses, so that it is the same warm or cold. */
    if (has_cache || farm_kernel)
        tcg_cflags_set(cpu, CF_PCREL);
}

static bool is_watched(vaddr pc, size_t size)
{
    return farm_kernel && farm_kernel->watches(pc, size);
}

/* Preparing a block for a plugin slows its translation, and most blocks get nothing. */
bool __wrap_plugin_gen_tb_start(CPUState *cpu, const DisasContextBase *block)
{
    size_t most = TARGET_PAGE_SIZE - block->pc_first % TARGET_PAGE_SIZE + LONGEST_INSTRUCTION;
    return (!farm_kernel || is_watched(block->pc_first, most)) &&
           __real_plugin_gen_tb_start(cpu, block);
}

/* QEMU imitates the kernel's own pages by their addresses, whatever is in them. */
static bool is_kernel_page(vaddr pc)
{
    return TARGET_ABI_BITS == 32 ? pc >= 0xffff0000 : (int64_t)pc < 0;
}

static void report_block(const BlockKey *key, vaddr pc, size_t size)
{
    const size_t rest_of_page = BLOCK_PAGE - key->offset;
    if (size > rest_of_page || report->used > REPORT_SIZE)
        return;
    /* Near the end of a page, QEMU looks at whether the next instruction would cross it. */
    size_t count = rest_of_page - size < LONGEST_INSTRUCTION ? rest_of_page
                                                             : MAX(size, block_prefix_size(key));
    size_t at = atomic_fetch_add(&report->used, block_record_size(count));
    if (at > REPORT_SIZE - block_record_size(count))
        return;

    BlockRecord *record = (BlockRecord *)(report->records + at);
    record->key = *key;
    record->pc = pc;
    record->size = size;
    record->byte_count = count;
    memcpy(record->bytes, g2h_untagged(pc), count);
    record->whole = true;
}

static TranslationBlock *take_from_cache(CPUState *cpu, const BlockKey *key, vaddr pc)
{
    /* As for a translation: a fault if the page cannot be executed, and a watch for writes. */
    get_page_addr_code(cpu_env(cpu), pc);
    page_protect(pc);
    const CachedBlock *cached = cached_blocks_find(key, pc);
    return cached && !is_watched(pc, cached->size) ? cached_blocks_install(cached, pc) : NULL;
}

TranslationBlock *__wrap_tb_gen_code(CPUState *cpu, vaddr pc, uint64_t cs_base, uint32_t flags,
                                     int cflags)
{
    /* Any other flag makes a block special: cut short at the end of a turn, say, or tracked. */
    const uint32_t usual = CF_PARALLEL | CF_USE_ICOUNT | CF_PCREL | CF_CLUSTER_MASK;
    if ((cflags & ~usual) || is_kernel_page(pc))
        return __real_tb_gen_code(cpu, pc, cs_base, flags, cflags);

    const BlockKey key = {cs_base, flags, cflags | CF_PCREL, pc % BLOCK_PAGE, guest_base != 0};
    TranslationBlock *cached = has_cache ? take_from_cache(cpu, &key, pc) : NULL;
    TranslationBlock *block = cached ?: __real_tb_gen_code(cpu, pc, cs_base, flags, cflags);
    if (report && !cached)
        report_block(&key, pc, block->size);
    image_report_block(block);
    return block;
}

/* As a guest starts its second thread or shares memory, QEMU changes to code that is safe for that,
 * and drops what it has. An exact run has one thread at a time, and needs neither step. */
void __wrap_tcg_cflags_set(CPUState *cpu, uint32_t flags)
{
    flush_is_needless = exact_running && flags == CF_PARALLEL;
    if (!flush_is_needless)
        __real_tcg_cflags_set(cpu, flags);
}

void __wrap_tb_flush(CPUState *cpu)
{
    if (!flush_is_needless)
        __real_tb_flush(cpu);
    flush_is_needless = false;
}

/* It drops its code as the guest exits too, so that none calls a plugin. No code runs after that in
 * an exact run, and other runs have no plugin. */
void __wrap_qemu_plugin_user_exit(void)
{
    flush_is_needless = exact_running || has_cache;
    __real_qemu_plugin_user_exit();
}
