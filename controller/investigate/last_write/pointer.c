/* Where a bad pointer came from. No instruction is decoded. The faulting thread's recent loads of
 * values near the fault's address are candidates, and an experiment picks one: if the load gets
 * another value, and the same fault then has another address, that word held the pointer.
 *
 * Its last write may only be a copy, as to an interpreter's operand stack. The same experiment
 * finds the word that it was copied from. */
#include "controller/investigate/last_write/search.h"

#include "base/units.h"

enum {
    LARGEST_OFFSET = 4096, /* From a pointer to the field that is used, either way. */
    COMPRESSION = 3,       /* A 32-bit reference may be its address shifted by this. */
    NUDGE = 8,             /* Keeps a pointer's alignment and tag. */
    LOWEST_MAPPING = 65536,
    RECENT = 1000 * 1000, /* Positions, between a load and the use of its value. */
    MOST_CANDIDATES = 16,
    MOST_COPIES = 4,
};

/* The host reports no address for a fault at or above this. */
#define ADDRESS_LIMIT (UINT64_C(1) << 47)

typedef struct {
    WriteSearch *search;
    Landmark fault;
    uint64_t address;
    Position unmapped; /* When the address ceased to be valid; 0 if it never was. */
} BadPointer;

static void watch_values(Traps *traps, uint64_t low, uint64_t high)
{
    traps->watchpoints[traps->watchpoint_count++] =
        (Watchpoint){low, high - low + 1, WATCH_LOADED_VALUES, 8};
}

/* 32-bit references, which are shifted and added to a base that is aligned to their whole range. */
static void watch_references(Traps *traps, uint64_t low, int shift)
{
    uint64_t first = (uint32_t)(low >> shift);
    watch_values(traps, first, first + (2 * LARGEST_OFFSET >> shift));
}

static bool moves_the_fault(const BadPointer *bad, const DebugHit *load)
{
    const DebugStop *now = timeline_now(bad->search->timeline);
    uint64_t value = 0;

    return search_seek(bad->search, load->position) &&
           search_read(bad->search, load->address, load->size, &value) &&
           search_try_value(bad->search, load, (value + NUDGE) % ADDRESS_LIMIT,
                            bad->fault.position) &&
           now->is_fault && now->tid == bad->fault.tid && now->fault_address != bad->address;
}

/* The last load before USE that gave its thread the pointer. */
static bool find_load(const BadPointer *bad, Landmark use, DebugHit *load)
{
    Traps traps = search_traps_for_loads(bad->search, use);
    uint64_t low = bad->address - MIN(bad->address, LARGEST_OFFSET);
    uint64_t high = bad->address + LARGEST_OFFSET;
    Position begin = MAX(use.position - MIN(use.position, RECENT), bad->unmapped);

    /* Small numbers are everywhere, so of those only the ones below the address are tried. */
    watch_values(&traps, low, bad->address < LARGEST_OFFSET ? bad->address : high);
    if (search_word_size(bad->search) == sizeof(uint64_t) && bad->address >= LOWEST_MAPPING) {
        watch_references(&traps, low, 0);
        watch_references(&traps, low, COMPRESSION);
    }
    if (bad->address == 0)
        watch_values(&traps, ADDRESS_LIMIT - LARGEST_OFFSET, UINT64_MAX);

    for (uint32_t i = 0; i < traps.watchpoint_count; i++)
        traps.watchpoints[i].width = search_word_size(bad->search);
    *load = (DebugHit){.position = use.position};
    for (int i = 0; i < MOST_CANDIDATES && search_previous_load(bad->search, &traps, begin, load);
         i++)
        if (moves_the_fault(bad, load))
            return true;
    return false;
}

/* A pointer that was stored while it was valid is innocent. A wild one that came with a block of
 * bytes, as from memcpy(), was made a pointer by that. */
static void follow_copies(const BadPointer *bad)
{
    WriteSearch *search = bad->search;
    Landmark use = bad->fault;
    DebugHit load, store;

    for (int i = 0; i <= MOST_COPIES && find_load(bad, use, &load); i++) {
        Watchpoint word = {load.address, load.size, .kind = WATCH_WRITES};
        if (!search_last_write(search, word, load.position, &store) ||
            store.position < bad->unmapped)
            return;
        LastWrite *write = search_describe(search, WRITE_POINTER, &store, load.address);
        if (!write)
            return;
        if (search->writes->len > 0)
            ((LastWrite *)search->writes->pdata[0])->kind = WRITE_COPY;
        g_ptr_array_insert(search->writes, 0, write);
        if (search_stack_has(write->frames, FREE_FUNCTIONS))
            write->kind = WRITE_FREE;
        bool is_plain_store =
            store.size == load.size && last_write_culprit(write) == write->frames->pdata[0];
        if (write->kind == WRITE_FREE || (!bad->unmapped && !is_plain_store))
            return;
        use = (Landmark){store.position, store.tid};
    }
}

static bool find_unmapping(const BadPointer *bad, DebugHit *hit)
{
    Watchpoint byte = {bad->address, 1, .kind = WATCH_CHANGES};

    return bad->address >= LOWEST_MAPPING &&
           !search_read(bad->search, bad->address, 1, &(uint64_t){0}) &&
           search_last_write(bad->search, byte, bad->fault.position, hit) && hit->size == 0;
}

/* A stack that overflows is no bad pointer. */
static bool is_bad_access(WriteSearch *search, Landmark fault)
{
    const DebugStop *now = timeline_now(search->timeline);
    DebugThread thread;

    return fault.position && search_seek(search, fault.position) &&
           (now->signal == SIGSEGV || now->signal == SIGBUS) &&
           debuggee_thread(timeline_debuggee(search->timeline), fault.tid, &thread) &&
           now->fault_address - thread.sp + LOWEST_MAPPING > 2 * LOWEST_MAPPING;
}

void pointer_find_origin(WriteSearch *search)
{
    Landmark fault = timeline_span(search->timeline)->fault;
    DebugHit unmapping;

    if (!is_bad_access(search, fault))
        return;
    BadPointer bad = {search, fault, timeline_now(search->timeline)->fault_address, 0};
    bad.unmapped = find_unmapping(&bad, &unmapping) ? unmapping.position : 0;
    follow_copies(&bad);

    LastWrite *write =
        bad.unmapped ? search_describe(search, WRITE_UNMAP, &unmapping, bad.address) : NULL;
    if (write && search_stack_has(write->frames, FREE_FUNCTIONS))
        write->kind = WRITE_FREE;
    if (write)
        g_ptr_array_add(search->writes, write);
}
