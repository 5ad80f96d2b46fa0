#include "controller/investigate/last_write/search.h"

#include "base/list.h"
#include "base/units.h"
#include "triage/name.h"
#include "triage/signature/trimmed_stack.h"

#define BELOW_STACK_POINTER (256 * KIB) /* Calls that have returned may have used this much. */

/* Of CoreCLR, HotSpot, OpenJ9, Mono, libgc and Go, and the usual names in others. */
#define COLLECTOR_FUNCTIONS                                                                        \
    "*gc_heap::* *GCHeap::* G1* PSScavenge::* PSParallelCompact::* PSPromotionManager::* "         \
    "ZHeap::* Shenandoah* DefNewGeneration::* GenMarkSweep::* "                                    \
    "*CollectedHeap::* MemAllocator::* MM_* sgen_* GC_* runtime.gc* "                              \
    "runtime.mallocgc gc_* collect *garbage_collect* *collect_garbage* *arbageCollect* scavenge"

static const Frame *find_frame(const GPtrArray *frames, const char *names)
{
    each_in (const Frame, frame, frames)
        if (names ? frame->function && name_listed(frame->function, names) : frame->signal)
            return frame;
    return NULL;
}

const Frame *search_failing_frame(const Evidence *evidence, const char *names)
{
    each_in (const Thread, thread, evidence->threads)
        if (thread->signalled)
            return find_frame(thread->frames, names);
    return NULL;
}

bool search_stack_has(const GPtrArray *frames, const char *names)
{
    return find_frame(frames, names) != NULL;
}

bool search_is_collector(const LastWrite *write)
{
    each_in (const Frame, frame, write->frames) {
        g_autofree char *name = frame->function ? name_plain(frame->function) : NULL;
        if (frame->generated)
            return false;
        if (name && name_listed(name, COLLECTOR_FUNCTIONS))
            return true;
    }
    return false;
}

size_t search_word_size(const WriteSearch *search)
{
    return arch_info(search->run->spec->job->arch)->bits / 8;
}

static bool is_out_of_time(void *data)
{
    WriteSearch *search = data;
    return search->failed |= clock_now() > search->deadline;
}

bool search_seek(WriteSearch *search, Position position)
{
    search->failed = is_out_of_time(search) || !timeline_seek(search->timeline, position, NULL);
    return !search->failed;
}

DebugThread search_thread(WriteSearch *search, int tid)
{
    DebugThread thread = {0};
    debuggee_thread(timeline_debuggee(search->timeline), tid, &thread);
    return thread;
}

bool search_read(WriteSearch *search, uint64_t address, size_t size, uint64_t *value)
{
    *value = 0;
    return !search->failed && size <= sizeof *value &&
           debuggee_read(timeline_debuggee(search->timeline), address, value, size);
}

bool search_last_hit(WriteSearch *search, const Traps *traps, Position begin, Position end,
                     DebugHit *hit)
{
    Move move = {.traps = traps, .is_interrupted = is_out_of_time, .data = search};

    if (is_out_of_time(search) ||
        !timeline_find_last(search->timeline, &move, begin, end, hit, NULL))
        search->failed = true;
    return !search->failed && hit->kind != HIT_NONE;
}

bool search_previous_load(WriteSearch *search, Traps *traps, Position begin, DebugHit *load)
{
    traps->found = *load;
    return search_last_hit(search, traps, begin, load->position + (load->kind != HIT_NONE), load);
}

bool search_last_write(WriteSearch *search, Watchpoint word, Position end, DebugHit *hit)
{
    return search_last_hit(search, &(Traps){.watchpoint_count = 1, .watchpoints = {word}}, 0, end,
                           hit) &&
           (hit->size > 0 || (search_seek(search, hit->position) &&
                              search_read(search, word.address, 1, &(uint64_t){0})));
}

Watchpoint search_watch_values(uint64_t low, uint64_t high, size_t width)
{
    return (Watchpoint){low, high - low + 1, WATCH_LOADED_VALUES, (uint16_t)width,
                        (uint16_t)(8 * width)};
}

/* The host joins a thread's stack to the mapping above it, but its control block marks its end. */
Traps search_traps_for_loads(WriteSearch *search, Landmark at)
{
    Debuggee *debuggee = timeline_debuggee(search->timeline);
    DebugThread thread = {0};

    if (!search_seek(search, at.position) || !debuggee_thread(debuggee, at.tid, &thread))
        return (Traps){.tid = at.tid};
    g_autoptr(GPtrArray) maps = guest_maps_read(debuggee);
    const GuestMapping *stack = guest_maps_find(maps, thread.sp);
    if (!stack)
        return (Traps){.tid = at.tid};
    bool has_block = thread.thread_pointer > thread.sp && thread.thread_pointer < stack->end;
    return (Traps){.stack_start = thread.sp - MIN(thread.sp - stack->start, BELOW_STACK_POINTER),
                   .stack_end = has_block ? thread.thread_pointer : stack->end,
                   .tid = at.tid};
}

/* The word is then put back, unless the instruction also wrote it. */
bool search_change_load(WriteSearch *search, const DebugHit *load, uint64_t value)
{
    uint64_t before = 0, after = 0;

    return search_seek(search, load->position) &&
           search_read(search, load->address, load->size, &before) &&
           timeline_change(search->timeline, load->address, &value, load->size) &&
           timeline_try(search->timeline, load->position + 1, NULL, NULL) &&
           search_read(search, load->address, load->size, &after) &&
           (after != value ||
            timeline_change(search->timeline, load->address, &before, load->size));
}

LastWrite *search_describe(WriteSearch *search, WriteKind kind, const DebugHit *hit,
                           uint64_t address)
{
    Thread *thread = search_seek(search, hit->position)
                         ? debuggee_stack(timeline_debuggee(search->timeline), hit->tid, NULL)
                         : NULL;
    if (!thread || thread->frames->len == 0) {
        g_clear_pointer(&thread, thread_free);
        search->failed = true;
        return NULL;
    }

    g_autoptr(TrimmedStack) stack = trimmed_stack_new(thread);
    const Frame *top = thread->frames->pdata[0];
    const TrimmedFrame *own = top->generated ? NULL : trimmed_stack_blamed(stack);
    CodeLocation location = code_location_of_frame(own ? own->frame : top);
    LastWrite write = {kind,
                       address,
                       hit->tid,
                       g_strdup(thread->name),
                       hit->tid != timeline_span(search->timeline)->end.tid,
                       code_location_copy(&location),
                       .frames = g_ptr_array_ref(thread->frames),
                       .position = hit->position,
                       .run_hash = search->run->steered->trace->summary.hash};
    thread_free(thread);
    return g_memdup2(&write, sizeof write);
}
