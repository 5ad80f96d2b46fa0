/* Rolls the guest's memory back. Every writable page is *guarded*: the host has it read-only,
 * whatever QEMU's own flags say. The first write faults, and we save the page and *open* it.
 *
 * A fault costs as much as comparing a page fifty times. So a page stays open from one rollback to
 * the next, and is guarded again only when it has come through many of them unchanged. */
#include "guest.h"

#include <sys/mman.h>

#include "checkpoint.h"

WRAP(handle_sigsegv_accerr_write);
WRAP(page_check_range);

enum {
    IDLE_LIMIT = 24,
    MOST_OPEN = 8192, /* Each may split one of the host's mappings, which are limited. */
    MOST_SAVED = 65536,
    RESIDENCY_CHUNK = 4096, /* Pages. */
};

/* A page that is open, or has been since some checkpoint. An open one is saved for the latest. */
typedef struct {
    uint64_t address;
    bool open;
    uint8_t idle;
    uint8_t saved; /* A bit for each checkpoint. */
    uint8_t *copies[MAX_CHECKPOINT_DEPTH];
} Page;

static GHashTable *by_address;
static GPtrArray *pages;
static unsigned open_count;
static bool overflowed;

#define each_page(page)                                                                            \
    for (Page **at_ = (Page **)pages->pdata, *page;                                                \
         at_ < (Page **)pages->pdata + pages->len && (page = *at_); at_++)

static size_t page_size(void)
{
    return MAX(TARGET_PAGE_SIZE, qemu_real_host_page_size());
}

static int latest_bit(void)
{
    return checkpoint_depth ? 1 << (checkpoint_depth - 1) : 0;
}

static void protect(abi_ulong start, abi_ulong size, int protection)
{
    mprotect(g2h_untagged(start), size, protection);
}

typedef struct {
    abi_ulong start;
    abi_ulong last;
    RegionVisitor *visit;
    void *data;
} RegionWalk;

static int visit_region(void *data, abi_ulong start, abi_ulong end, unsigned long flags)
{
    const RegionWalk *walk = data;
    abi_ulong from = MAX(start, walk->start), last = MIN((abi_ulong)(end - 1), walk->last);

    if (from <= last)
        walk->visit(from, last - from + 1, (int)flags, walk->data);
    return start > walk->last;
}

void pages_each_region(abi_ulong start, abi_ulong size, RegionVisitor *visit, void *data)
{
    walk_memory_regions(&(RegionWalk){start, start + size - 1, visit, data}, visit_region);
}

static void protect_if_writable(abi_ulong start, abi_ulong size, int flags, void *protection)
{
    if (flags & PAGE_WRITE)
        protect(start, size, GPOINTER_TO_INT(protection));
}

static void set_open(Page *page, bool open)
{
    open_count += open - page->open;
    page->open = open;
    page->idle = 0;
}

void pages_guard(abi_ulong start, abi_ulong size)
{
    if (!checkpoints_made)
        return;
    each_page(page) if (page->address - start < size) set_open(page, false);
    pages_each_region(start, size, protect_if_writable, GINT_TO_POINTER(PROT_READ));
}

static void guard_all(void)
{
    pages_guard(0, -page_size());
}

void pages_unguard(abi_ulong start, abi_ulong size)
{
    if (checkpoints_made)
        pages_each_region(start, size, protect_if_writable,
                          GINT_TO_POINTER(PROT_READ | PROT_WRITE));
}

static void save(Page *page)
{
    if (!checkpoint_depth || page->saved & latest_bit())
        return;
    if (pages->len > MOST_SAVED) {
        overflowed = true;
        return;
    }
    uint8_t **copy = &page->copies[checkpoint_depth - 1];
    *copy = *copy ?: g_malloc(page_size());
    memcpy(*copy, g2h_untagged(page->address), page_size());
    page->saved |= latest_bit();
}

static Page *page_at(uint64_t address)
{
    Page *page = g_hash_table_lookup(by_address, &address);

    if (!page) {
        page = g_new0(Page, 1);
        page->address = address;
        g_hash_table_add(by_address, page);
        g_ptr_array_add(pages, page);
    }
    return page;
}

/* QEMU itself unprotects a page that it has translated code from. */
static void open_page(uint64_t address, int flags)
{
    Page *page = page_at(address & -page_size());

    if (page->open)
        return;
    save(page);
    set_open(page, true);
    if (flags & PAGE_WRITE)
        protect(page->address, page_size(), PROT_READ | PROT_WRITE);
}

bool __wrap_handle_sigsegv_accerr_write(CPUState *cpu, sigset_t *mask, uintptr_t host_pc,
                                        abi_ptr address)
{
    int flags = checkpoints_made ? page_get_flags(address) : 0;

    if (open_count >= MOST_OPEN)
        guard_all();
    if (flags & PAGE_WRITE_ORG)
        open_page(address, flags);
    return flags & PAGE_WRITE || __real_handle_sigsegv_accerr_write(cpu, mask, host_pc, address);
}

/* QEMU asks this before it lets the host's kernel write, which would fail and not fault. */
bool __wrap_page_check_range(target_ulong start, target_ulong size, int flags)
{
    bool allowed = __real_page_check_range(start, size, flags);

    if (allowed && checkpoints_made && flags & PAGE_WRITE)
        for (uint64_t at = start & -page_size(); at < (uint64_t)start + size; at += page_size())
            open_page(at, PAGE_WRITE);
    return allowed;
}

void pages_save_resident(abi_ulong start, abi_ulong size)
{
    unsigned char resident[RESIDENCY_CHUNK];

    for (uint64_t done = 0; done < size; done += sizeof resident * page_size()) {
        size_t count = MIN((size - done) / page_size(), sizeof resident);
        if (mincore(g2h_untagged(start + done), count * page_size(), resident) < 0)
            continue;
        for (size_t i = 0; i < count; i++)
            if (resident[i] & 1)
                save(page_at(start + done + i * page_size()));
    }
}

static void forget_unneeded(void)
{
    for (guint i = pages->len; i-- > 0;) {
        Page *page = pages->pdata[i];
        if (page->open || page->saved)
            continue;
        g_hash_table_remove(by_address, page);
        g_ptr_array_remove_index_fast(pages, i);
        for (int depth = 0; depth < MAX_CHECKPOINT_DEPTH; depth++)
            g_free(page->copies[depth]);
        g_free(page);
    }
}

void pages_push(void)
{
    if (!pages) {
        by_address = g_hash_table_new(g_int64_hash, g_int64_equal);
        pages = g_ptr_array_new();
        guard_all();
    }
    each_page(page) if (page->open) save(page);
}

static void guard_page(Page *page, int flags)
{
    set_open(page, false);
    protect(page->address, page_size(), flags & PAGE_RWX ? PROT_READ : PROT_NONE);
}

/* Whether PAGE, which can be read, differs from what the latest checkpoint has. */
static bool has_changed(Page *page)
{
    bool changed =
        memcmp(page->copies[checkpoint_depth - 1], g2h_untagged(page->address), page_size()) != 0;

    page->idle = changed ? 0 : page->idle + 1;
    if (!changed && (!page->open || page->idle > IDLE_LIMIT)) {
        if (page->open)
            guard_page(page, PAGE_READ);
        page->saved &= ~latest_bit();
    }
    return changed;
}

static void forget_changed_code(const Page *page)
{
    const uint8_t *copy = page->copies[checkpoint_depth - 1], *now = g2h_untagged(page->address);
    size_t first = 0, last = page_size() - 1;

    while (copy[first] == now[first])
        first++;
    while (copy[last] == now[last])
        last--;
    farm_code_forget(page->address + first, last - first + 1);
}

static void restore_page(Page *page)
{
    int flags = page_get_flags(page->address);
    bool is_plain = page->open && (flags & (PAGE_WRITE | PAGE_EXEC)) == PAGE_WRITE;

    if (!(flags & PAGE_VALID)) {
        page->saved &= ~latest_bit();
        return;
    }
    if (!(flags & PAGE_RWX))
        protect(page->address, page_size(), PROT_READ);
    bool changed = has_changed(page);
    if (changed && flags & PAGE_EXEC)
        forget_changed_code(page);
    if (changed && !is_plain)
        protect(page->address, page_size(), PROT_READ | PROT_WRITE);
    if (changed)
        memcpy(g2h_untagged(page->address), page->copies[checkpoint_depth - 1], page_size());
    if ((changed && !is_plain) || !(flags & PAGE_RWX))
        guard_page(page, flags);
}

bool pages_restore(void)
{
    if (overflowed)
        return false;
    each_page(page) if (page->saved & latest_bit()) restore_page(page);
    forget_unneeded();
    return true;
}

/* A page that the checkpoint below has not saved was the same at both. */
void pages_drop(void)
{
    int depth = checkpoint_depth - 1, below = latest_bit() >> 1;

    each_page(page)
    {
        if (!(page->saved & latest_bit()))
            continue;
        if (below && !(page->saved & below)) {
            uint8_t *spare = page->copies[depth - 1];
            page->copies[depth - 1] = page->copies[depth];
            page->copies[depth] = spare;
            page->saved |= below;
        } else if (!below && page->open) {
            has_changed(page);
        }
        page->saved &= ~latest_bit();
    }
    overflowed &= below != 0;
    forget_unneeded();
}
