/* Why glibc's allocator gave up. The words that it loaded just before are candidates. One is
 * damaged if code outside the allocator wrote it last, and with its earlier value the check passes.
 */
#include "controller/investigate/last_write/heap.h"

#include "controller/investigate/last_write/calls.h"

#define COMPLAINT "malloc_printerr"
#define ALLOCATOR_FUNCTIONS                                                                        \
    FREE_FUNCTIONS " malloc calloc realloc *__libc_malloc *__libc_calloc *__libc_realloc "         \
                   "_int_malloc _mid_memalign malloc_consolidate tcache_thread_shutdown"

enum {
    MOST_CANDIDATES = 12,
    RECENT = 10 * 1000, /* Positions, between a load and the complaint about it. */
    BURST = 1000,       /* Between the parts of one word, as it is written byte by byte. */
};

bool heap_is_suspected(const Evidence *evidence)
{
    return search_failing_frame(evidence, COMPLAINT) ||
           (evidence->signal == SIGSEGV && search_failing_frame(evidence, ALLOCATOR_FUNCTIONS));
}

/* The failing thread's last call of the C library's FUNCTION. */
static bool find_call(WriteSearch *search, const char *function, DebugHit *call)
{
    return calls_find_last(search, search_failing_frame(search->run->evidence, COMPLAINT), function,
                           call);
}

/* Where the allocator complained, or else faulted. */
static bool find_complaint(WriteSearch *search, DebugHit *complaint)
{
    Landmark fault = timeline_span(search->timeline)->fault;

    if (search_failing_frame(search->run->evidence, COMPLAINT))
        return find_call(search, COMPLAINT, complaint);
    *complaint = (DebugHit){.position = fault.position, .tid = fault.tid};
    return fault.position != 0;
}

/* What LOAD's word held before STORE, and before the other parts of the same write. */
static bool read_earlier_value(WriteSearch *search, const DebugHit *load, DebugHit store,
                               uint64_t *value)
{
    Traps traps = {.watchpoint_count = 1,
                   .watchpoints = {{load->address, load->size, .kind = WATCH_CHANGES}}};
    DebugHit part;

    for (size_t written = store.size;
         written > 0 && written < load->size &&
         search_last_hit(search, &traps, store.position - MIN(store.position, BURST),
                         store.position, &part) &&
         part.size == store.size;
         written += part.size)
        store = part;
    return search_seek(search, store.position) &&
           search_read(search, load->address, load->size, value);
}

static LastWrite *examine_load(WriteSearch *search, const DebugHit *load, const DebugHit *complaint,
                               uint64_t complaint_pc)
{
    Watchpoint word = {load->address, load->size, .kind = WATCH_CHANGES};
    DebugHit store;
    uint64_t value = 0;

    if (!search_last_write(search, word, load->position, &store) ||
        !read_earlier_value(search, load, store, &value) || !search_seek(search, load->position) ||
        !timeline_change(search->timeline, load->address, &value, load->size) ||
        (timeline_try(search->timeline, complaint->position, NULL, NULL) &&
         search_thread(search, complaint->tid).pc == complaint_pc &&
         (complaint->kind != HIT_NONE || timeline_now(search->timeline)->is_fault)))
        return NULL;
    g_autoptr(LastWrite) write = search_describe(search, WRITE_DAMAGE, &store, load->address);
    return write && !search_stack_has(write->frames, ALLOCATOR_FUNCTIONS) ? g_steal_pointer(&write)
                                                                          : NULL;
}

/* A library's own data, such as the allocator's settings, is not in the heap. */
static LastWrite *find_damage(WriteSearch *search)
{
    DebugHit complaint;

    if (!find_complaint(search, &complaint))
        return NULL;
    Traps traps = search_traps_for_loads(search, (Landmark){complaint.position, complaint.tid});
    g_autoptr(GPtrArray) maps = guest_maps_read(timeline_debuggee(search->timeline));
    uint64_t pc = search_thread(search, complaint.tid).pc;
    Position begin = complaint.position - MIN(complaint.position, RECENT);
    DebugHit load = {.position = complaint.position};
    LastWrite *write = NULL;

    traps.watchpoints[traps.watchpoint_count++] =
        search_watch_values(0, UINT64_MAX - 1, search_word_size(search));
    for (int i = 0;
         !write && i < MOST_CANDIDATES && search_previous_load(search, &traps, begin, &load); i++) {
        const GuestMapping *mapping = guest_maps_find(maps, load.address);
        if (mapping && *mapping->path != '/')
            write = examine_load(search, &load, &complaint, pc);
    }
    return write;
}

/* free() keeps its links in a block's first two words. */
static LastWrite *find_first_free(WriteSearch *search)
{
    DebugHit call, store;

    if (!find_call(search, "__libc_free", &call) || !search_seek(search, call.position))
        return NULL;
    Watchpoint links = {search_thread(search, call.tid).argument, 2 * search_word_size(search),
                        .kind = WATCH_WRITES};
    g_autoptr(LastWrite) write = search_last_write(search, links, call.position, &store)
                                     ? search_describe(search, WRITE_FREE, &store, links.address)
                                     : NULL;
    return write && search_stack_has(write->frames, FREE_FUNCTIONS) ? g_steal_pointer(&write)
                                                                    : NULL;
}

/* "double free or corruption" may be either, and damage is the one that an experiment can show. */
void heap_find_damage(WriteSearch *search)
{
    g_autofree char *said = evidence_to_text(search->run->evidence);
    LastWrite *write = strstr(said, "double free detected") ? NULL : find_damage(search);

    if (!write && strstr(said, "double free"))
        write = find_first_free(search);
    if (write)
        g_ptr_array_add(search->writes, write);
}
