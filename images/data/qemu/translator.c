/* The writing side of the cache of translations (warm.h): a QEMU that translates reported blocks
 * into code that any other process can copy.
 *
 * On an x86-64 host, a block that lies far from QEMU's program reaches everything outside itself
 * through a table of addresses at its end. So blocks are made in such a place, and moving one only
 * takes correcting that table. */
#include "guest.h"

#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#include "blocks.h"
#include "qemu/units.h"
#include "tcg/tcg-internal.h"

#define WORKSPACE 0x135700000000 /* Far below where the host puts programs and libraries. */
#define WORKSPACE_SIZE MiB
#define NEAR (4 * GiB) /* More than any instruction reaches by an offset from itself. */

extern const char _end[];

static vaddr stage; /* Two pages of the guest's, in which each block's bytes are put. */
static uintptr_t epilogue_end;

static bool is_address_of(AddressKind kind, uintptr_t value)
{
    return value >= address_base(kind) &&
           value < (kind == ADDRESS_HELPER ? (uintptr_t)_end : epilogue_end);
}

static bool is_near_workspace(uintptr_t value)
{
    return value > WORKSPACE - NEAR && value < WORKSPACE + NEAR;
}

/* Whether the block that was just translated depends on this process only through its table. It
 * does not if it calls the C library, or has a constant that was or would be taken for an address.
 */
static bool can_be_moved(void)
{
    TCGOp *op = NULL;
    QTAILQ_FOREACH(op, &tcg_ctx->ops, link)
    {
        if (op->opc == INDEX_op_call &&
            !is_address_of(ADDRESS_HELPER, (uintptr_t)tcg_call_func(op)))
            return false;
    }
    for (const TCGTemp *temp = tcg_ctx->temps; temp < tcg_ctx->temps + tcg_ctx->nb_temps; temp++)
        if (temp->kind == TEMP_CONST &&
            (is_near_workspace(temp->val) || is_address_of(ADDRESS_HELPER, temp->val) ||
             is_address_of(ADDRESS_EPILOGUE, temp->val)))
            return false;
    return true;
}

/* Makes the addresses in the block's table relative, and lists them in CACHED. */
static void add_relocations(CachedBlock *cached, const TranslationBlock *block)
{
    const uint8_t *code = block->tc.ptr;
    for (uintptr_t *word = tcg_ctx->data_gen_ptr; word && (uint8_t *)word < code + block->tc.size;
         word++) {
        AddressKind kind = is_address_of(ADDRESS_HELPER, *word) ? ADDRESS_HELPER : ADDRESS_EPILOGUE;
        if (is_address_of(kind, *word)) {
            *word -= address_base(kind);
            cached->relocations[cached->relocation_count++] = (uint8_t *)word - code + kind;
        }
    }
}

static void write_block(const BlockRecord *record, const TranslationBlock *block, size_t size)
{
    static union {
        CachedBlock block;
        uint8_t room[2 * UINT16_MAX];
    } cached;

    cached.block = (CachedBlock){
        .key = record->key,
        .size = record->size,
        .byte_count = record->byte_count,
        .instructions = block->icount,
        .code_size = block->tc.size,
        .unwind_size = size - block->tc.size,
        .jump_offsets = {block->jmp_insn_offset[0], block->jmp_insn_offset[1]},
        .reset_offsets = {block->jmp_reset_offset[0], block->jmp_reset_offset[1]},
    };
    add_relocations(&cached.block, block);
    void *bytes = (void *)cached_block_bytes(&cached.block);
    memcpy(mempcpy(bytes, record->bytes, record->byte_count), block->tc.ptr, size);
    cached.block.checksum = cached_block_checksum(&cached.block);
    fwrite(&cached, cached_block_size(&cached.block), 1, stdout);
}

static void translate(CPUState *cpu, const BlockRecord *record)
{
    const BlockKey *key = &record->key;
    if (key->has_guest_base != (guest_base != 0) || !(key->cflags & CF_PCREL))
        return;
    memcpy(g2h_untagged(stage + key->offset), record->bytes, record->byte_count);
    tcg_ctx->code_gen_ptr = (void *)WORKSPACE;

    TranslationBlock *block =
        tb_gen_code(cpu, stage + key->offset, key->cs_base, key->flags, (int)key->cflags);
    size_t size = (uint8_t *)tcg_ctx->code_gen_ptr - (const uint8_t *)block->tc.ptr;
    if (block->size == record->size && size <= UINT16_MAX && can_be_moved())
        write_block(record, block, size);
    tb_phys_invalidate(block, -1);
    tcg_tb_remove(block);
}

/* It works on what tests reported, outside their sandbox, so it keeps only the system calls that
 * manage its memory and write its output. */
static bool give_up_rights(void)
{
#define ALLOW(name)                                                                                \
    BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##name, 0, 1),                                         \
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, arch)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, AUDIT_ARCH_X86_64, 1, 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        ALLOW(brk),
        ALLOW(mmap),
        ALLOW(munmap),
        ALLOW(futex),
        ALLOW(write),
        ALLOW(exit_group),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
    };
    struct sock_fprog filter = {ARRAY_SIZE(steps), steps};
    return prctl(PR_SET_DUMPABLE, 0, 0, 0, 0) == 0 && prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
           prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter, 0, 0) == 0;
}

static bool prepare(void)
{
    stage = (abi_ulong)target_mmap(0, 2 * BLOCK_PAGE, PROT_READ | PROT_EXEC,
                                   MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    epilogue_end = (uintptr_t)tcg_ctx->code_gen_ptr;
    tcg_ctx->code_gen_highwater = (void *)(WORKSPACE + WORKSPACE_SIZE / 2);
    return stage != (abi_ulong)-1 &&
           mprotect(g2h_untagged(stage), BLOCK_PAGE, PROT_READ | PROT_WRITE) == 0 &&
           !is_near_workspace(address_base(ADDRESS_HELPER)) && !is_near_workspace(epilogue_end) &&
           mmap((void *)WORKSPACE, WORKSPACE_SIZE, PROT_READ | PROT_WRITE,
                MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == (void *)WORKSPACE;
}

void translator_run(CPUState *cpu, const char *records_path)
{
    static char buffer[64 * KiB];
    size_t size = 0;
    const uint8_t *records = blocks_map_file(records_path, PROT_READ, &size);

    setvbuf(stdout, buffer, _IOFBF, sizeof buffer);
    if (!records || !prepare() || !give_up_rights()) {
        perror("cannot prepare to translate");
        _exit(1);
    }
    current_cpu = cpu;
    mmap_lock();
    size_t at = 0;
    for (const BlockRecord *record; (record = block_record_next(records, size, &at));)
        translate(cpu, record);
    _exit(fflush(stdout) != 0 || ferror(stdout));
}
