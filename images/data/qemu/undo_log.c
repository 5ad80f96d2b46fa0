/* Undoes, for a rollback, what the guest did to its mappings, its break and its signal actions.
 * What the mappings held is for dirty_pages.c, which restores it afterwards. */
#include "guest.h"

#include "checkpoint.h"
#include "qemu/units.h"

WRAP(target_mmap);
WRAP(target_munmap);
WRAP(target_mprotect);
WRAP(target_madvise);

/* Its pages are looked at one by one. */
#define LARGEST_DISCARD (256 * MiB)

typedef enum {
    UNDO_UNMAP,
    UNDO_MAP, /* Anonymous memory. */
    UNDO_PROTECT,
    UNDO_BREAK,
    UNDO_ACTION, /* `start` is the signal. */
} UndoKind;

typedef struct {
    UndoKind kind;
    abi_ulong start;
    abi_ulong size;
    int protection;
    struct target_sigaction action;
} Undo;

static GArray *entries;
static guint marks[MAX_CHECKPOINT_DEPTH];
static bool undoing;

static bool is_logging(void)
{
    return checkpoint_depth && !undoing;
}

static void log_undo(Undo undo)
{
    g_array_append_val(entries, undo);
}

static int protection_of(int flags)
{
    return (flags & PAGE_RWX) | (flags & PAGE_WRITE_ORG ? PROT_WRITE : 0);
}

static void log_protection(abi_ulong start, abi_ulong size, int flags, void *unused)
{
    log_undo((Undo){UNDO_PROTECT, start, size, protection_of(flags)});
}

static void save_contents(abi_ulong start, abi_ulong size, int flags, void *unused)
{
    if (!(flags & PAGE_RWX))
        mprotect(g2h_untagged(start), size, PROT_READ);
    pages_save_resident(start, size);
    if (!(flags & PAGE_RWX))
        mprotect(g2h_untagged(start), size, PROT_NONE);
}

static void log_mapping(abi_ulong start, abi_ulong size, int flags, void *unused)
{
    save_contents(start, size, flags, NULL);
    log_undo((Undo){UNDO_MAP, start, size, protection_of(flags)});
}

static void log_regions(abi_ulong start, abi_ulong size, RegionVisitor *log)
{
    if (is_logging() && size > 0 && start % TARGET_PAGE_SIZE == 0)
        pages_each_region(start, TARGET_PAGE_ALIGN(size), log, NULL);
}

abi_long undo_mmap(abi_ulong start, abi_ulong size, int protection, int flags, int fd, off_t offset)
{
    if (flags & MAP_FIXED)
        log_regions(start, size, log_mapping);
    abi_long result = __real_target_mmap(start, size, protection, flags, fd, offset);
    if (result == -1)
        return result;
    pages_guard(result, TARGET_PAGE_ALIGN(size));
    if (is_logging())
        log_undo((Undo){UNDO_UNMAP, result, size});
    return result;
}

int __wrap_target_munmap(abi_ulong start, abi_ulong size)
{
    log_regions(start, size, log_mapping);
    int result = __real_target_munmap(start, size);
    if (result == 0)
        pages_guard(start, TARGET_PAGE_ALIGN(size));
    return result;
}

int __wrap_target_mprotect(abi_ulong start, abi_ulong size, int protection)
{
    log_regions(start, size, log_protection);
    int result = __real_target_mprotect(start, size, protection);
    if (result == 0 && size > 0)
        pages_guard(start, TARGET_PAGE_ALIGN(size));
    return result;
}

abi_long __wrap_target_madvise(abi_ulong start, abi_ulong size, int advice)
{
    if (advice == TARGET_MADV_DONTNEED)
        log_regions(start, size, save_contents);
    return __real_target_madvise(start, size, advice);
}

abi_ulong undo_before_call(const GuestCall *call)
{
    Undo undo = {UNDO_ACTION, call->args[0]};

    if (is_logging() && call->kind == CALL_SIGACTION && call->args[1] &&
        signals_change_action((int)undo.start, NULL, &undo.action))
        log_undo(undo);
    return call->number == TARGET_NR_brk ? do_brk(0) : 0;
}

/* The break is put back first, so that the mappings which came with it are undone after that. */
void undo_after_call(const GuestCall *call, abi_ulong before)
{
    if (is_logging() && call->number == TARGET_NR_brk)
        log_undo((Undo){UNDO_BREAK, before});
}

static void apply(const Undo *undo)
{
    switch (undo->kind) {
    case UNDO_UNMAP:
        __wrap_target_munmap(undo->start, undo->size);
        break;
    case UNDO_MAP:
        undo_mmap(undo->start, undo->size, undo->protection,
                  MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        break;
    case UNDO_PROTECT:
        __wrap_target_mprotect(undo->start, undo->size, undo->protection);
        break;
    case UNDO_BREAK:
        do_brk(undo->start);
        break;
    case UNDO_ACTION:
        signals_change_action((int)undo->start, &undo->action, NULL);
    }
}

void undo_push(void)
{
    entries = entries ?: g_array_new(false, false, sizeof(Undo));
    marks[checkpoint_depth - 1] = entries->len;
}

void undo_restore(void)
{
    undoing = true;
    for (; entries->len > marks[checkpoint_depth - 1]; entries->len--)
        apply(&g_array_index(entries, Undo, entries->len - 1));
    undoing = false;
}

void undo_drop(void)
{
    if (checkpoint_depth == 1)
        g_array_set_size(entries, 0);
}

static void check_anonymous(abi_ulong start, abi_ulong size, int flags, void *all_anonymous)
{
    *(bool *)all_anonymous &= (flags & PAGE_ANON) != 0;
}

static CallEffect effect_of_discarding(const GuestCall *call)
{
    bool can_undo = call->args[1] <= LARGEST_DISCARD;

    if (can_undo && call->args[1] > 0)
        pages_each_region(call->args[0], call->args[1], check_anonymous, &can_undo);
    return can_undo ? EFFECT_UNDONE : EFFECT_LASTING;
}

CallEffect farm_call_effect(const GuestCall *call)
{
    static const uint8_t effects[] = {
#include "call_effects.h"
    };

    switch (call->kind) {
    case CALL_MMAP:
        /* What is written through it would stay in the file. */
        if ((call->args[3] & TARGET_MAP_TYPE) != TARGET_MAP_PRIVATE && call->args[2] & PROT_WRITE)
            return EFFECT_LASTING;
        return call->args[3] & TARGET_MAP_FIXED ? effect_of_discarding(call) : EFFECT_UNDONE;
    case CALL_ADVISE:
        return call->args[2] == TARGET_MADV_DONTNEED ? effect_of_discarding(call) : EFFECT_UNDONE;
    case CALL_MUNMAP:
        return effect_of_discarding(call);
    case CALL_OTHER:
        return (unsigned)call->number < ARRAY_SIZE(effects) ? effects[call->number]
                                                            : EFFECT_LASTING;
    case CALL_FORK:
    case CALL_EXIT_GROUP:
    case CALL_SYSTEM_V:
        return EFFECT_LASTING;
    case CALL_EXIT:
        return CPU_NEXT(first_cpu) ? EFFECT_UNDONE : EFFECT_LASTING;
    default:
        return EFFECT_UNDONE;
    }
}
