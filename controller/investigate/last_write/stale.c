#include "controller/investigate/last_write/stale.h"

#include "base/list.h"
#include "controller/investigate/last_write/calls.h"
#include "workers/stalls/records.h"

enum {
    BURST = 100 /* Positions, between the writes of two words as a block is cleared. */
};

static bool was_held_across(const Holder *holder, Position position)
{
    return holder->store.position < position && position < holder->load.position;
}

/* Adds the store that is to blame, and the copies since. That is the store of the word which held
 * the pointer at the position RELEASE; or if a register did, the first store after. A collector
 * that moved that word is passed over. False if only collectors stored it. */
static bool blame_holder(WriteSearch *search, const GArray *holders, Position release)
{
    g_autoptr(GPtrArray) writes = struct_list_new(&last_write_type);
    LastWrite *guilty = NULL;
    bool was_good = false;

    each_record (Holder, holder, holders) {
        was_good |= holder->store.position < release;
        if (guilty && holder->load.position < release)
            break;
        LastWrite *write =
            search_describe(search, WRITE_COPY, &holder->store, holder->load.address);
        if (!write)
            return false;
        g_ptr_array_insert(writes, 0, write);
        guilty = search_is_collector(write) ? NULL : write;
        if (guilty && holder->store.position < release)
            break;
    }
    if (!guilty)
        return false;
    search->may_be_innocent = !was_good;
    guilty->kind = guilty->position < release ? WRITE_STALE : WRITE_POINTER;
    g_ptr_array_extend_and_steal(search->writes, g_steal_pointer(&writes));
    return true;
}

static bool find_unmapping(WriteSearch *search, const PointerUse *use, DebugHit *hit)
{
    Watchpoint byte = {use->pointer, 1, .kind = WATCH_CHANGES};

    return use->pointer >= LOWEST_MAPPING && search_seek(search, use->at.position) &&
           !search_read(search, use->pointer, 1, &(uint64_t){0}) &&
           search_last_write(search, byte, use->at.position, hit) && hit->size == 0;
}

/* A collector may release any memory that it knows of no pointer to. Other code is to blame itself,
 * unless a pointer that it had made bad came from a register into memory. */
bool stale_explain_unmapped(WriteSearch *search, PointerUse use)
{
    DebugHit hit;
    LastWrite *release = find_unmapping(search, &use, &hit)
                             ? search_describe(search, WRITE_UNMAP, &hit, use.pointer)
                             : NULL;
    if (!release)
        return false;

    if (search_stack_has(release->frames, FREE_FUNCTIONS)) {
        release->kind = WRITE_FREE;
    } else {
        bool by_collector = search_is_collector(release), was_in_memory = false;
        g_autoptr(GArray) holders = flow_trace(search, use, by_collector ? 0 : hit.position);
        each_record (Holder, holder, holders)
            was_in_memory |= was_held_across(holder, hit.position);
        if (by_collector || (!was_in_memory && holders->len > 0 &&
                             records_at(holders, Holder, 0)->store.position > hit.position))
            blame_holder(search, holders, hit.position);
    }
    g_ptr_array_add(search->writes, release);
    return true;
}

/* A pointer that malloc() gave out again came through free(), so no one word held it across that.
 */
static bool blame_free(WriteSearch *search, const GArray *holders)
{
    DebugHit call;

    each_record (Holder, holder, holders)
        if (calls_find_free(search, holder->pointer, holder->store.position, holder->load.position,
                            &call)) {
            LastWrite *write = search_describe(search, WRITE_FREE, &call, holder->pointer);
            if (write)
                g_ptr_array_add(search->writes, write);
            return write != NULL;
        }
    return false;
}

/* A managed object starts with its type. HotSpot has a compressed one after a word of marks. */
static bool is_type_word(const WriteSearch *search, const DebugHit *load, uint64_t object)
{
    size_t word = search_word_size(search);
    return load->address == object || (load->address == object + word && load->size < word);
}

/* And not by itself, as a weak reference is. */
static bool was_cleared_with_next(WriteSearch *search, const Holder *bad)
{
    Watchpoint next = {bad->load.address + bad->load.size, 1, .kind = WATCH_WRITES};
    Position cleared = bad->store.position;

    return search_last_hit(search, &(Traps){.watchpoint_count = 1, .watchpoints = {next}},
                           cleared - MIN(cleared, BURST), MIN(cleared + BURST, bad->load.position),
                           &(DebugHit){0});
}

/* Neither generated code nor a collector overwrites the type of an object that is still there. */
static bool was_reused(WriteSearch *search, const Holder *bad, const LastWrite *write,
                       uint64_t object)
{
    return is_type_word(search, &bad->load, object) &&
           (((const Frame *)write->frames->pdata[0])->generated || search_is_collector(write)) &&
           (bad->value || was_cleared_with_next(search, bad));
}

bool stale_explain_overwritten(WriteSearch *search, PointerUse use, const Holder *bad,
                               LastWrite **write)
{
    g_autoptr(GArray) holders = flow_trace(search, use, 0);

    search->may_be_innocent = false;
    if (holders->len == 0 ||
        !(blame_free(search, holders) ||
          (was_reused(search, bad, *write, records_at(holders, Holder, 0)->pointer) &&
           blame_holder(search, holders, bad->store.position))))
        return false;
    (*write)->kind = WRITE_REUSE;
    g_ptr_array_add(search->writes, g_steal_pointer(write));
    return true;
}
