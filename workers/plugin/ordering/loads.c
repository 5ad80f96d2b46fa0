/* The window of a delayed load. Each later load is made as early as the architecture allows: no
 * earlier than the loads that its address came from, than an acquire before it, or than the
 * thread's last access to the same bytes. So each register carries the period of the latest load
 * that it depends on. A branch orders no load. Stores are all made in the present, which is never
 * too early. */
#include "workers/plugin/ordering/window.h"

#include <string.h>

enum {
    MOST_USES = 256,
    PATIENCE = 300, /* Instructions, within which the delayed load must read something new. */
};

/* Bytes that the thread has accessed in this window. */
typedef struct {
    uint64_t address;
    unsigned size;
    bool stored;
    Period period; /* Of the load, or of what the store's address and value came from. */
} Use;

static Period registers[REGISTER_OTHERS + 1];
static Use uses[MOST_USES];
static unsigned use_count;
static bool has_read_news;
static struct {
    Period inputs;
    Period address;
    Registers loaded;
} current; /* Instruction. */

void loads_begin(void)
{
    memset(registers, 0, sizeof registers);
    use_count = 0;
    has_read_news = false;
}

static Period latest_of(Registers set, Period least)
{
    for (; set; set &= set - 1)
        least = GREATER(least, registers[__builtin_ctzll(set)]);
    return least;
}

static void raise_registers(Registers set, Period period)
{
    for (; set; set &= set - 1)
        registers[__builtin_ctzll(set)] = GREATER(registers[__builtin_ctzll(set)], period);
}

/* An instruction is fetched before any later load is made, and is always fetched in the present. So
 * code that may be new cannot be followed by an old load. */
static Period period_of_code(uint64_t pc, Period floor)
{
    PastValue past = history_read(pc & -4, 4, floor);

    if (past.value || memory_is_shared(pc))
        return NOW;
    return place_module(modules_place_of(pc)) == MODULE_GENERATED ? past.period : floor;
}

WindowStep loads_instruction(Window *window, const GuestInstruction *instruction)
{
    unsigned ordering = instruction->ordering;

    window->floor = period_of_code(instruction->pc, window->floor);
    if (window->floor == NOW || window_is_full(window) || (ordering & FENCE_LOADS) ||
        (!has_read_news && window->instructions > PATIENCE) ||
        ((ordering & ACCESS_AFTER_RELEASES) && window->released))
        return WINDOW_ENDS;
    window->released |= (ordering & ACCESS_RELEASE) != 0;

    current.inputs = latest_of(instruction->reads, window->floor);
    current.address = latest_of(instruction->address, window->floor);
    current.loaded = instruction->loaded;
    for (Registers set = instruction->writes & ~(1ULL << REGISTER_OTHERS); set; set &= set - 1)
        registers[__builtin_ctzll(set)] = 0;
    /* Whether a store-exclusive succeeds is known only in the present. */
    raise_registers(instruction->writes, ordering & ACCESS_ATOMIC ? NOW : current.inputs);
    return WINDOW_GOES_ON;
}

static WindowStep add_use(const GuestAccess *access, Period period)
{
    Use *use = uses;

    while (use < uses + use_count && (use->address != access->address ||
                                      use->size != access->size || use->stored != access->store))
        use++;
    if (use == uses + MOST_USES)
        return WINDOW_ENDS;
    if (use == uses + use_count)
        uses[use_count++] = (Use){access->address, access->size, access->store, 0};
    use->period = GREATER(use->period, period);
    return WINDOW_GOES_ON;
}

/* A load of the thread's own store finds it in memory. */
static PastValue earliest_value(const GuestAccess *load)
{
    Period earliest = current.address;
    bool own = false;

    for (const Use *use = uses; use < uses + use_count; use++) {
        if (!ranges_overlap(use->address, use->size, load->address, load->size))
            continue;
        bool mixes_sources = use->stored && !range_covers(use->address, use->size, load);
        earliest = mixes_sources ? NOW : GREATER(earliest, use->period);
        own |= use->stored;
    }
    return own ? (PastValue){.period = earliest}
               : history_read(load->address, load->size, earliest);
}

WindowStep loads_access(Window *window, const GuestAccess *access, const uint8_t **value)
{
    bool is_late = access->pc == window->pc || (access->ordering & ACCESS_ATOMIC) ||
                   memory_is_shared(access->address);

    if (access->store)
        return add_use(access, is_late ? NOW : current.inputs);

    PastValue past = earliest_value(access);
    bool has_changed = past.value && memory_can_use(access->address, access->size, false) &&
                       memcmp(past.value, farm_guest_memory(access->address), access->size) != 0;

    /* Until then an old value shows no reordering: the thread might just have been held later. */
    has_read_news |= access->pc == window->pc && (past.value || window->written);
    if (is_late || (has_changed && !has_read_news)) {
        past.period = NOW;
    } else if (has_changed) {
        *value = past.value;
        if (!window_is_full(window))
            window_overtake(window, access);
        window_witness(window, past.writer, past.writer_pc);
    }
    raise_registers(current.loaded, past.period);
    if (access->ordering & ACCESS_ACQUIRE)
        window->floor = past.period;
    return add_use(access, past.period);
}
