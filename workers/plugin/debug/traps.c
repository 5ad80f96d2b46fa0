/* Breakpoints and watchpoints. Both are calls from translated code, so the guest's own memory never
 * changes. Every store makes one, and loads do too once a watchpoint has wanted them. */
#include "workers/plugin/debug/parts.h"

#include <string.h>

enum {
    WIDEST_ACCESS = 16
};

/* What a watchpoint's memory held when it was last looked at. */
typedef struct {
    size_t size; /* As much as could be read. */
    uint8_t bytes[LARGEST_WATCHPOINT];
} Contents;

static Traps traps; /* This process's translated code fits these. */
static uint32_t serial;
static bool loads_are_watched;
static Contents contents[MOST_WATCHPOINTS];
/* An access that starts outside this range hits nothing. */
static uint64_t watched_start, watched_size;

static bool has_breakpoint(const Traps *set, uint64_t address)
{
    for (uint32_t i = 0; i < set->breakpoint_count; i++)
        if (set->breakpoints[i] == address)
            return true;
    return false;
}

static void forget_code_at_difference(const Traps *these, const Traps *others)
{
    for (uint32_t i = 0; i < these->breakpoint_count; i++)
        if (!has_breakpoint(others, these->breakpoints[i]))
            farm_code_forget(these->breakpoints[i], 1);
}

static bool has_changed(uint32_t index)
{
    const Watchpoint *watchpoint = &traps.watchpoints[index];
    Contents *known = &contents[index];
    uint8_t now[LARGEST_WATCHPOINT];

    if (watchpoint->kind == WATCH_LOADED_VALUES)
        return false;
    size_t size = farm_debug_read(watchpoint->address, now, watchpoint->size, false);
    bool changed = size != known->size || memcmp(now, known->bytes, size) != 0;
    known->size = size;
    memcpy(known->bytes, now, size);
    return changed;
}

static void take_up(const Traps *wanted)
{
    uint64_t start = UINT64_MAX, end = 0;
    bool needs_loads = false;

    forget_code_at_difference(&traps, wanted);
    forget_code_at_difference(wanted, &traps);
    traps = *wanted;
    for (uint32_t i = 0; i < traps.watchpoint_count; i++) {
        const Watchpoint *watchpoint = &traps.watchpoints[i];
        bool anywhere = watchpoint->kind == WATCH_LOADED_VALUES;
        start = LESSER(start,
                       anywhere ? 0 : GREATER(watchpoint->address, WIDEST_ACCESS) - WIDEST_ACCESS);
        end = GREATER(end, anywhere ? UINT64_MAX : watchpoint->address + watchpoint->size);
        needs_loads |= watchpoint->kind >= WATCH_READS;
        has_changed(i);
    }
    watched_start = start;
    watched_size = end > start ? end - start : 0;
    if (needs_loads && !loads_are_watched)
        farm_code_forget_all();
    loads_are_watched |= needs_loads;
}

/* True if the run is to stop for it. */
static bool record(DebugHit hit)
{
    DebugOrders *orders = &board->debug.orders;

    if (orders->hits == HITS_IGNORE || !positions_in_target() ||
        (traps.tid && traps.tid != hit.tid) || (orders->hits == HITS_STOP && board->debug.hit.kind))
        return false;
    board->debug.hit = hit;
    if (orders->hits == HITS_STOP)
        orders->goal = LESSER(orders->goal, hit.position + (hit.kind == HIT_WATCHPOINT));
    return orders->hits == HITS_STOP;
}

void traps_refresh(Position previous)
{
    const DebugOrders *orders = &board->debug.orders;

    if (serial != orders->serial)
        take_up(&orders->traps);
    serial = orders->serial;
    for (uint32_t i = 0; i < traps.watchpoint_count; i++)
        if (has_changed(i) && traps.watchpoints[i].kind != WATCH_READS)
            record((DebugHit){previous, traps.watchpoints[i].address, HIT_WATCHPOINT, self->tid, i,
                              0});
}

/* DATA is how many of the block's instructions are yet to run, with the current one. */
static Position current_position(const void *data)
{
    return board->status.position + farm_thread_progress() - (uintptr_t)data;
}

static void on_breakpoint(unsigned cpu, void *data)
{
    (void)cpu;
    if (record((DebugHit){current_position(data), .kind = HIT_BREAKPOINT, .tid = self->tid}))
        farm_thread_stop((uintptr_t)__builtin_return_address(0));
}

/* A wide load may be of several words. */
static void examine_values(uint32_t index, uint64_t address, uint32_t size, Position position)
{
    const Watchpoint *watchpoint = &traps.watchpoints[index];
    uint32_t word = LESSER(size, guest == GUEST_ARM || guest == GUEST_I386 ? 4U : 8U);

    if (size < sizeof(uint32_t) || (address >= traps.stack_start && address < traps.stack_end))
        return;
    for (uint64_t at = address; at < address + size; at += word) {
        uint64_t value = 0;
        memcpy(&value, farm_guest_memory(at), word);
        if (value - watchpoint->address < watchpoint->size &&
            farm_guest_can_use(farm_guest_memory(at), true))
            record((DebugHit){position, at, HIT_WATCHPOINT, self->tid, index, word});
    }
}

static bool is_hit(uint32_t index, uint64_t address, uint32_t size, bool is_store)
{
    const Watchpoint *watchpoint = &traps.watchpoints[index];

    if (address >= watchpoint->address + watchpoint->size || address + size <= watchpoint->address)
        return false;
    if (!is_store)
        return watchpoint->kind >= WATCH_READS;
    bool changed = has_changed(index);
    return watchpoint->kind == WATCH_CHANGES ? changed : watchpoint->kind != WATCH_READS;
}

static __attribute__((noinline)) void examine_access(uint32_t info, uint64_t address, void *data)
{
    uint32_t size = 1U << qemu_plugin_mem_size_shift(info);

    bool is_store = qemu_plugin_mem_is_store(info);

    for (uint32_t i = 0; i < traps.watchpoint_count; i++) {
        uint64_t within = GREATER(address, traps.watchpoints[i].address);
        if (traps.watchpoints[i].kind != WATCH_LOADED_VALUES) {
            if (is_hit(i, address, size, is_store) &&
                record(
                    (DebugHit){current_position(data), within, HIT_WATCHPOINT, self->tid, i, size}))
                farm_thread_interrupt();
        } else if (!is_store && (!traps.tid || traps.tid == self->tid)) {
            examine_values(i, address, size, current_position(data));
        }
    }
}

static void on_access(unsigned cpu, uint32_t info, uint64_t address, void *data)
{
    (void)cpu;
    if (address - watched_start < watched_size)
        examine_access(info, address, data);
}

void debug_instrument(const Block *block)
{
    for (size_t i = 0; board->order.debug_key && i < block->count; i++) {
        const Insn *insn = &block->insns[i];
        void *left = (void *)(block->count - i);
        if (has_breakpoint(&traps, insn->address))
            qemu_plugin_register_vcpu_insn_exec_cb(insn->handle, on_breakpoint, QEMU_READS_REGS,
                                                   left);
        qemu_plugin_register_vcpu_mem_cb(insn->handle, on_access, QEMU_NO_REGS,
                                         loads_are_watched ? QEMU_LOADS_AND_STORES : QEMU_STORES,
                                         left);
    }
}
