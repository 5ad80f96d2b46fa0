#include "controller/investigate/last_write/flow.h"

#include "workers/stalls/records.h"

enum {
    LARGEST_OFFSET = 4096, /* From a pointer to the field that is used, either way. */
    LARGEST_TAG = 7,
    COMPRESSION = 3,      /* A 32-bit reference may be its address shifted by this. */
    BASE_BITS = 24,       /* The base that it is added to is aligned to so many, as HotSpot's is. */
    NUDGE = 8,            /* Keeps a pointer's alignment and tag. */
    RECENT = 1000 * 1000, /* Positions, between a load and the use of its value. */
    MOST_CANDIDATES = 24,
};

/* The host reports no address for a fault at or above this. */
#define ADDRESS_LIMIT (UINT64_C(1) << 47)

/* The indexes of the watchpoints. Where a load fits several, it hits the last. */
typedef enum {
    FORM_REFERENCE, /* Of 32 bits, which are added to a base. */
    FORM_SHIFTED,
    FORM_PLAIN,
    FORM_BEYOND_LIMIT,
    FORM_COUNT,
} PointerForm;

static int shift_of(const DebugHit *load)
{
    return load->watchpoint == FORM_SHIFTED ? COMPRESSION : 0;
}

static Watchpoint watch_references(uint64_t low, uint64_t high, int shift)
{
    Watchpoint watchpoint = search_watch_values(low >> shift, high >> shift, sizeof(uint32_t));

    watchpoint.bits = (uint16_t)(BASE_BITS - shift);
    return watchpoint;
}

/* Small numbers are everywhere, so of those only the ones below the address are tried. */
static Traps watch_candidates(WriteSearch *search, const PointerUse *use)
{
    Traps traps = search_traps_for_loads(search, (Landmark){use->at.position, use->at.tid});
    size_t word = search_word_size(search);
    uint64_t reach = use->kind < USE_ARGUMENT ? LARGEST_OFFSET : LARGEST_TAG;
    uint64_t low = use->pointer - MIN(use->pointer, reach);
    uint64_t high = use->pointer + (use->pointer < LARGEST_OFFSET ? 0 : reach);

    traps.watchpoint_count = FORM_COUNT;
    for (int form = 0; form < FORM_COUNT; form++)
        traps.watchpoints[form] = search_watch_values(1, 0, word);
    traps.watchpoints[FORM_PLAIN] = search_watch_values(low, MAX(high, use->pointer), word);
    if (word == sizeof(uint64_t) && use->pointer >= LOWEST_MAPPING && high < ADDRESS_LIMIT) {
        traps.watchpoints[FORM_REFERENCE] = watch_references(low, high, 0);
        traps.watchpoints[FORM_SHIFTED] = watch_references(low, high, COMPRESSION);
    }
    if (word == sizeof(uint64_t) && use->kind == USE_FAULT && use->pointer == 0)
        traps.watchpoints[FORM_BEYOND_LIMIT] =
            search_watch_values(ADDRESS_LIMIT - LARGEST_OFFSET, UINT64_MAX, word);
    return traps;
}

/* What an experiment looks at. */
typedef struct {
    uint64_t pc;
    uint64_t value;
} Effect;

static Position position_of_effect(const PointerUse *use)
{
    return use->at.position + (use->kind == USE_ADDRESS || use->kind == USE_STORE);
}

static Effect effect_now(WriteSearch *search, const PointerUse *use)
{
    const DebugStop *now = timeline_now(search->timeline);
    DebugThread thread = search_thread(search, use->at.tid);
    Effect effect = {thread.pc, use->kind == USE_FAULT ? now->fault_address : thread.argument};

    if (use->kind == USE_STORE)
        search_read(search, use->at.address, use->at.size, &effect.value);
    if (use->kind == USE_FAULT && !now->is_fault)
        effect.pc = 0;
    return effect;
}

static bool moves_the_use(WriteSearch *search, const PointerUse *use, Effect usual,
                          const Holder *holder)
{
    const DebugHit *load = &holder->load;
    bool beyond = load->watchpoint == FORM_BEYOND_LIMIT;
    Traps traps = {.tid = use->at.tid,
                   .watchpoint_count = use->kind == USE_ADDRESS,
                   .watchpoints = {{use->at.address, 1, .kind = WATCH_READS}}};
    DebugHit read;

    if (!search_change_load(search, load,
                            beyond ? holder->value % ADDRESS_LIMIT : holder->value + NUDGE) ||
        !timeline_try(search->timeline, position_of_effect(use), &traps, &read))
        return false;
    Effect effect = effect_now(search, use);
    uint64_t move = effect.value - usual.value, expected = NUDGE << shift_of(load);
    return effect.pc == usual.pc &&
           (use->kind == USE_ADDRESS ? read.position != use->at.position
            : beyond
                ? move != 0
                : move == expected || (use->kind == USE_STORE && move == expected >> COMPRESSION));
}

static uint64_t decompress(const Holder *holder, uint64_t near)
{
    uint64_t half = UINT64_C(1) << (BASE_BITS - 1);
    uint64_t ahead = ((holder->value << shift_of(&holder->load)) - near + half) % (2 * half);

    if (holder->load.watchpoint != FORM_REFERENCE && holder->load.watchpoint != FORM_SHIFTED)
        return holder->value;
    return near + ahead - half;
}

/* One instruction may both load the pointer and store it. */
static bool find_load(WriteSearch *search, const PointerUse *use, Holder *holder)
{
    Traps traps = watch_candidates(search, use);
    Position begin = use->at.position - MIN(use->at.position, RECENT);

    if (!search_seek(search, position_of_effect(use)))
        return false;
    Effect usual = effect_now(search, use);
    DebugHit *load = &holder->load;
    *load = (DebugHit){.position = use->at.position + (use->kind == USE_STORE)};
    for (int i = 0; i < MOST_CANDIDATES && search_previous_load(search, &traps, begin, load); i++)
        if (search_seek(search, load->position) &&
            search_read(search, load->address, load->size, &holder->value) &&
            moves_the_use(search, use, usual, holder))
            return true;
    return false;
}

bool flow_step(WriteSearch *search, PointerUse *use, Holder *holder)
{
    if ((use->kind == USE_STORE && use->at.size == 0) || !find_load(search, use, holder))
        return false;

    const DebugHit *load = &holder->load;
    if (!search_last_write(search, (Watchpoint){load->address, load->size, .kind = WATCH_WRITES},
                           load->position, &holder->store))
        return false;
    holder->pointer = decompress(holder, use->pointer);
    *use = (PointerUse){USE_STORE, holder->store, holder->pointer};
    use->at.address = load->address;
    use->at.size = holder->store.size < load->size ? 0 : load->size;
    return true;
}

GArray *flow_trace(WriteSearch *search, PointerUse use, Position since)
{
    GArray *holders = records_new(Holder);
    Holder holder;

    while (holders->len < MOST_HOLDERS && use.at.position >= since &&
           flow_step(search, &use, &holder))
        g_array_append_val(holders, holder);
    return holders;
}
