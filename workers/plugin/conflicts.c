/* Each word's latest accesses are remembered, and each new access is compared with them. A *phase*
 * lasts from the start or end of one hold's window to the next. Of the conflicts that two stacks
 * have in a phase, one is kept: the closest pair if they span phases, and otherwise the latest. */
#include "workers/plugin/plugin.h"

#include <string.h>
#include <sys/mman.h>

enum {
    WORD = 4,
    PRIVATE_WORDS = 1 << 20,
    MOST_SHARED_MAPPINGS = 32,
    BYTES_SHIFT = 60, /* In a remembered position. */
    /* Instructions: logging goes on for this long after the last hold, or at most the second. */
    AFTER_LAST_HOLD = 16 << 20,
    LONGEST_LAST_HOLD = 256 << 20,
};

typedef struct {
    Place place;
    uint64_t remaining; /* The instructions after it in its block. */
} AccessProbe;

/* An access to one word. */
typedef struct {
    ThreadPoint point;
    uint64_t address;
    uint64_t bytes; /* A bit for each of the word's. */
    bool writes;
    uint32_t flags;
} Access;

/* Host addresses. */
typedef struct {
    uintptr_t start;
    uintptr_t size;
    uint64_t key; /* Of its first word. */
} SharedMapping;

bool logs_conflicts;

static WordHistory *private_words;
static SharedMapping shared_mappings[MOST_SHARED_MAPPINGS];
static uint32_t shared_mapping_count;

static bool note_mapping(const HostMapping *mapping, void *data)
{
    (void)data;
    if (mapping->shared && farm_guest_has((void *)mapping->start))
        shared_mappings[shared_mapping_count++] =
            (SharedMapping){mapping->start, mapping->end - mapping->start,
                            random_mix(mapping->inode) / 2 + mapping->offset / WORD};
    return shared_mapping_count == MOST_SHARED_MAPPINGS;
}

static void find_shared_mappings(void)
{
    shared_mapping_count = 0;
    mappings_each(note_mapping, NULL);
}

static bool is_wanted(uint64_t position)
{
    uint64_t last_hold = board->plan.conflicts_until;
    uint64_t last_phase = GREATER(last_hold, board->conflicts.counts.phase_start);

    return position >= board->plan.conflicts_from && position < last_hold + LONGEST_LAST_HOLD &&
           (board->status.held || position < last_phase + AFTER_LAST_HOLD);
}

int64_t conflicts_update(void)
{
    uint64_t position = board->status.summary.instructions;

    if (!(board->plan.flags & PLAN_CONFLICTS) || !steered)
        return INT64_MAX;
    if (position < board->plan.conflicts_from)
        return (int64_t)(board->plan.conflicts_from - position);
    if (logs_conflicts != is_wanted(position)) {
        logs_conflicts = !logs_conflicts;
        find_shared_mappings();
        farm_code_forget_all();
    }
    if (!private_words) {
        private_words = plugin_reserve(PRIVATE_WORDS * sizeof *private_words);
        /* A child's copy of a word is not its parent's. */
        madvise(private_words, PRIVATE_WORDS * sizeof *private_words, MADV_WIPEONFORK);
    }
    return logs_conflicts ? AFTER_LAST_HOLD : INT64_MAX;
}

static bool same_stack(const ThreadPoint *a, const ThreadPoint *b)
{
    return a->place == b->place && a->call == b->call && a->thread == b->thread;
}

static uint64_t hash_stack(const ThreadPoint *point)
{
    return random_mix(point->place ^ random_mix((uint64_t)point->call << 32 | point->thread));
}

static bool spans_phases(const Conflict *conflict)
{
    return conflict->earlier.position < board->conflicts.counts.phase_start;
}

/* The record that stands for conflicts like FRESH, which is zeroed if there has been none. NULL if
 * the table is full. Its last quarter is kept for those that span phases, which matter most. */
static Conflict *record_for(const Conflict *fresh)
{
    ConflictTables *log = &board->conflicts;
    const size_t slots = COUNT_OF(log->conflict_slots);
    size_t at = (hash_stack(&fresh->earlier) * 3 + hash_stack(&fresh->later)) % slots;

    for (; log->conflict_slots[at]; at = (at + 1) % slots) {
        Conflict *old = &log->conflicts[(log->conflict_slots[at] - 1) % MAX_CONFLICTS];
        if (same_stack(&old->earlier, &fresh->earlier) && same_stack(&old->later, &fresh->later) &&
            old->flags == fresh->flags && old->later.position >= log->counts.phase_start &&
            spans_phases(old) == spans_phases(fresh))
            return old;
    }
    if (log->counts.conflicts >= (spans_phases(fresh) ? MAX_CONFLICTS : MAX_CONFLICTS / 4 * 3))
        return NULL;
    log->conflict_slots[at] = ++log->counts.conflicts;
    return &log->conflicts[log->counts.conflicts - 1];
}

static uint64_t gap_of(const Conflict *conflict)
{
    return conflict->later.position - conflict->earlier.position;
}

/* REMEMBERED is one of a WordHistory's. */
static void compare(const ThreadPoint *remembered, const Access *access, uint32_t flags)
{
    if (remembered->thread == access->point.thread ||
        !(remembered->position >> BYTES_SHIFT & access->bytes) ||
        ((board->plan.flags & PLAN_CONFLICTS_AFTER_HOLD) && !board->conflicts.counts.windows))
        return;
    Conflict fresh = {*remembered, access->point, access->address,
                      .flags =
                          flags | access->flags | (access->writes ? CONFLICT_LATER_WRITES : 0)};
    fresh.earlier.position %= UINT64_C(1) << BYTES_SHIFT;

    Conflict *kept = record_for(&fresh);
    if (!kept || (kept->count++ && (kept->later.position == fresh.later.position ||
                                    (spans_phases(&fresh) && gap_of(&fresh) >= gap_of(kept)))))
        return;
    fresh.count = kept->count;
    fresh.variable = modules_place_of_data(fresh.address);
    *kept = fresh;
}

/* VALUE is the word's after the access. */
static void access_word(WordHistory *word, const Access *access, uint32_t value)
{
    ThreadPoint point = access->point;
    bool is_known = word->write.thread || word->reads[0].thread;
    bool restored = word->found_is_known && word->found == word->value;

    compare(&word->write, access, CONFLICT_EARLIER_WRITES | (restored ? CONFLICT_RESTORED : 0));
    point.position |= access->bytes << BYTES_SHIFT;
    if (access->writes) {
        compare(&word->reads[0], access, 0);
        compare(&word->reads[1], access, 0);
        if (word->write.thread != point.thread ||
            word->write.position % (UINT64_C(1) << BYTES_SHIFT) <
                board->conflicts.counts.phase_start) {
            word->found = word->value;
            word->found_is_known = is_known && !access->flags;
        }
        word->write = point;
    } else {
        if (word->reads[0].thread != point.thread)
            word->reads[1] = word->reads[0];
        word->reads[0] = point;
    }
    word->value = value;
}

/* Neighbouring words have neighbouring slots, so a small program touches few pages. */
static WordHistory *history_in(WordHistory *table, size_t size, uint64_t key)
{
    WordHistory *word = &table[(key + random_mix(key >> 10) * 128) % size];
    if (word->key != key)
        *word = (WordHistory){.key = key};
    return word;
}

static WordHistory *history_of(const uint32_t *host)
{
    for (uint32_t i = 0; i < shared_mapping_count; i++) {
        uintptr_t offset = (uintptr_t)host - shared_mappings[i].start;
        if (offset < shared_mappings[i].size)
            return history_in(board->conflicts.shared_words, SHARED_WORDS,
                              shared_mappings[i].key + offset / WORD);
    }
    return history_in(private_words, PRIVATE_WORDS, (uintptr_t)host / WORD);
}

static void on_access(unsigned cpu, uint32_t info, uint64_t address, void *data)
{
    const AccessProbe *probe = data;
    uint64_t end = address + (UINT64_C(1) << qemu_plugin_mem_size_shift(info));
    uint64_t position = board->status.summary.instructions + farm_thread_progress();
    Access access = {stacks_here(probe->place, position - probe->remaining),
                     .writes = qemu_plugin_mem_is_store(info)};
    (void)cpu;

    for (uint64_t word = address / WORD * WORD; word < end; word += WORD) {
        const uint32_t *host = farm_guest_memory(word);
        access.address = GREATER(word, address);
        access.bytes = (1U << LESSER(end - word, WORD)) - (1U << (access.address - word));
        access_word(history_of(host), &access, *host);
    }
}

void conflicts_instrument(const Block *block)
{
    stacks_instrument(block);
    for (size_t i = 0; i < block->count; i++) {
        const Insn *insn = &block->insns[i];
        if (!isa_may_share(insn) || isa_is_call(block, insn))
            continue;
        AccessProbe *probe = stacks_allocate_probe(sizeof *probe);
        *probe = (AccessProbe){insn->place, block->count - 1 - i};
        qemu_plugin_register_vcpu_mem_cb(insn->handle, on_access, QEMU_NO_REGS,
                                         QEMU_LOADS_AND_STORES, probe);
    }
}

void conflicts_after_call(const GuestCall *call, int64_t result)
{
    if (!logs_conflicts)
        return;
    Access access = {stacks_after_call(call, result), .bytes = 1, .writes = true,
                     .flags = CONFLICT_IN_KERNEL};

    if (call->kind == CALL_OTHER || call->kind == CALL_KILL || call->kind == CALL_SYSTEM_V)
        access_word(&board->conflicts.kernel, &access, 0);
    if ((call->kind == CALL_MMAP && (call->args[3] & MAP_SHARED)) || call->kind == CALL_SYSTEM_V ||
        (call->kind == CALL_MUNMAP && shared_mapping_count))
        find_shared_mappings();
}
