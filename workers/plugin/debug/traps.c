/* Breakpoints and watchpoints. Both are calls from translated code, so the guest's own memory never
 * changes. Every store makes one, and loads do too once a watchpoint has wanted them.
 *
 * QEMU's helpers can reach memory with no such call, as for AArch64's instructions that copy or
 * fill a block. So watched memory is also compared after each instruction that calls a helper. */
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

/* A callback's one argument. */
typedef union {
    void *data;
    struct {
        uint32_t left; /* As for current_position(). */
        BlockMove move;
    };
} PackedMove;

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

/* Those that no callback has seen are put down to what happened at POSITION. True to stop. */
static bool find_changes(Position position, bool by_instruction)
{
    bool stops = false;

    for (uint32_t i = 0; i < traps.watchpoint_count; i++) {
        const Watchpoint *watchpoint = &traps.watchpoints[i];
        if (has_changed(i) && watchpoint->kind != WATCH_READS)
            stops |= record((DebugHit){position, watchpoint->address, HIT_WATCHPOINT, self->tid, i,
                                       by_instruction ? (uint32_t)watchpoint->size : 0});
    }
    return stops;
}

void traps_refresh(Position previous, bool was_instruction)
{
    const DebugOrders *orders = &board->debug.orders;

    if (serial != orders->serial)
        take_up(&orders->traps);
    serial = orders->serial;
    find_changes(previous, was_instruction);
}

/* DATA is how many of the block's instructions are yet to run, with the current one. */
static Position current_position(const void *data)
{
    return board->status.position + farm_thread_progress() - (uintptr_t)data;
}

static void on_breakpoint(unsigned cpu, void *data)
{
    (void)cpu;
    if ((!traps.argument || traps.argument == farm_debug_registers(self->tid).argument) &&
        record((DebugHit){current_position(data), .kind = HIT_BREAKPOINT, .tid = self->tid}))
        farm_thread_stop((uintptr_t)__builtin_return_address(0));
}

/* Of one instruction's values, the one at the highest address is kept. */
static void examine_values(uint32_t index, uint64_t address, uint32_t size, Position position)
{
    const Watchpoint *watchpoint = &traps.watchpoints[index];
    const DebugHit *last = &board->debug.hit;
    uint32_t width = watchpoint->width;
    uint64_t mask = UINT64_MAX >> (64 - watchpoint->bits);
    uint64_t end = address + size;

    if (size < width || (address >= traps.stack_start && address < traps.stack_end) ||
        (size > WIDEST_ACCESS && !(farm_guest_can_use(farm_guest_memory(address), false) &&
                                   farm_guest_can_use(farm_guest_memory(end - width), false))))
        return;
    for (uint64_t at = address; at + width <= end; at += width) {
        uint64_t value = 0;
        memcpy(&value, farm_guest_memory(at), width);
        if (((value - watchpoint->address) & mask) < watchpoint->size &&
            (position != last->position || at >= last->address) &&
            (position != traps.found.position || at < traps.found.address) &&
            farm_guest_can_use(farm_guest_memory(at), true))
            record((DebugHit){position, at, HIT_WATCHPOINT, self->tid, index, width});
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

static void examine_access(uint64_t address, uint32_t size, bool is_store, const void *data)
{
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

static __attribute__((noinline)) void on_near_access(uint32_t info, uint64_t address, void *data)
{
    examine_access(address, 1U << qemu_plugin_mem_size_shift(info), qemu_plugin_mem_is_store(info),
                   data);
}

static void on_access(unsigned cpu, uint32_t info, uint64_t address, void *data)
{
    (void)cpu;
    if (address - watched_start < watched_size)
        on_near_access(info, address, data);
}

/* It is called before the next instruction. */
static void after_helper(unsigned cpu, void *data)
{
    (void)cpu;
    if (watched_size && find_changes(current_position(data) - 1, true))
        farm_thread_interrupt();
}

/* There is no next instruction in its block, so traps_refresh() is to look. */
static void before_last_helper(unsigned cpu, void *data)
{
    (void)cpu, (void)data;
    if (watched_size)
        farm_thread_interrupt();
}

static uint64_t read_register(uint8_t number)
{
    uint64_t value = 0;
    farm_debug_register(self->tid, number, &value, sizeof value);
    return value;
}

/* Its three instructions count as one access, by the first. Changes are still seen where they are
 * made. */
static void on_block_move(unsigned cpu, void *data)
{
    (void)cpu;
    if (!watched_size)
        return;
    PackedMove packed = {data};
    const void *left = (void *)(uintptr_t)packed.left;
    uint32_t size = (uint32_t)LESSER(read_register(packed.move.size), UINT32_MAX);
    if (packed.move.copies && size > 0)
        examine_access(read_register(packed.move.source), size, false, left);
    if (size > 0)
        examine_access(read_register(packed.move.destination), size, true, left);
}

static void instrument(const Block *block, size_t index)
{
    const Insn *insn = &block->insns[index];
    void *left = (void *)(block->count - index);
    PackedMove packed = {.left = (uint32_t)(block->count - index)};

    if (index > 0 && farm_debug_calls_helper(insn[-1].handle))
        qemu_plugin_register_vcpu_insn_exec_cb(insn->handle, after_helper, QEMU_NO_REGS, left);
    if (has_breakpoint(&traps, insn->address))
        qemu_plugin_register_vcpu_insn_exec_cb(insn->handle, on_breakpoint, QEMU_READS_REGS, left);
    if (isa_starts_block_move(insn, &packed.move))
        qemu_plugin_register_vcpu_insn_exec_cb(insn->handle, on_block_move, QEMU_READS_REGS,
                                               packed.data);
    if (index + 1 == block->count && farm_debug_calls_helper(insn->handle))
        qemu_plugin_register_vcpu_insn_exec_cb(insn->handle, before_last_helper, QEMU_NO_REGS,
                                               NULL);
    qemu_plugin_register_vcpu_mem_cb(insn->handle, on_access, QEMU_NO_REGS,
                                     loads_are_watched ? QEMU_LOADS_AND_STORES : QEMU_STORES, left);
}

void debug_instrument(const Block *block)
{
    for (size_t i = 0; board->order.debug_key && i < block->count; i++)
        instrument(block, i);
}
