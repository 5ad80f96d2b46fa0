#include "workers/plugin/scout/accesses.h"

#include <stdlib.h>
#include <string.h>

#include "workers/plugin/locks.h"
#include "workers/plugin/scout.h"
#include "workers/plugin/scout/tried.h"

enum {
    CELLS = 1 << 18,
    MOST_TURNS = 1 << 16,
    SEEN_BITS = 1 << 23,
    NEAR = 600, /* Instructions between two uses of a word that are taken to belong together. */
    BITS_FOR_A_CALL = 10, /* Of a context, whose low bits so name only the innermost calls. */
    NEAR_CALLS = (1 << 3 * BITS_FOR_A_CALL) - 1,
    AIMED_CALLS = 7,
    SEVERAL_READERS = UINT16_MAX,
};

/* One word. While it is private, this has the access to log if it becomes shared: the last write,
 * or else the last read. After that it has the last access. */
typedef struct {
    const Probe *probe;
    uint32_t word;
    uint32_t log; /* The number of the log that the access is from. */
    uint32_t position;
    uint32_t key;
    uint32_t locks;
    uint16_t thread;
    uint16_t user; /* Its only one so far, or SEVERAL_READERS. */
    uint8_t bytes;
    bool wrote;
    bool shared;
    bool again : 1;
    bool aimed : 1;
    bool inner : 1;
} Cell;

static Cell *cells;
static AccessLog current;
static Access *late; /* Those that were logged out of order. */
static uint32_t late_count;
static bool logging;
static uint32_t log_number, oldest_log, next_oldest_log;

static uint8_t seen[SEEN_BITS / 8];
static int64_t new_code_at;
static int64_t interrupt_at = NEVER;

/* Of the block that is running. */
static struct {
    uint32_t position;
    uint32_t context;
    uint16_t thread;
    bool aimed;
    bool inner;
} here;

void accesses_start(void)
{
    cells = plugin_reserve_table(CELLS * sizeof *cells);
    current.accesses = plugin_reserve(sizeof(Access) * 2 * MOST_ACCESSES);
    current.turns = plugin_reserve(MOST_TURNS * sizeof *current.turns);
    late = plugin_reserve(MOST_ACCESSES * sizeof *late);
}

void accesses_age(void)
{
    oldest_log = next_oldest_log;
    next_oldest_log = log_number + 1;
}

static uint32_t position_now(void)
{
    return (uint32_t)(board->status.summary.instructions - current.start);
}

static void add(Access access)
{
    if (current.count + late_count + 1 >= MOST_ACCESSES) {
        logging = false;
        current.length = access.position;
        return;
    }
    current.accesses[current.count++] = access;
}

static bool can_be_outlasted(const BoardThread *thread)
{
    return thread->deadline - clock_now() < board->plan.linger * MICROSECOND;
}

void accesses_note_turn(void)
{
    TurnRecord turn = {position_now(), self->id, (uint16_t)(self - board->threads), 0, 0, 0};

    here.thread = turn.thread;
    if (!logging)
        return;
    each_thread (thread) {
        uint64_t bit = UINT64_C(1) << (thread - board->threads) % THREAD_BITS;
        turn.able |= thread->state != THREAD_WAITING || can_be_outlasted(thread) ? bit : 0;
        turn.held |= thread->state == THREAD_HELD ? bit : 0;
        turn.retrying |= thread->retries_io ? bit : 0;
    }
    const TurnRecord *last = current.turn_count ? &current.turns[current.turn_count - 1] : NULL;
    if (last && last->id == turn.id && last->able == turn.able && last->held == turn.held)
        return;
    current.turns[current.turn_count++] = turn;
    if (current.turn_count == MOST_TURNS) {
        logging = false;
        current.length = turn.position;
    }
}

void accesses_begin_log(void)
{
    current.start = board->status.summary.instructions;
    current.count = current.turn_count = late_count = 0;
    log_number++;
    logging = true;
    accesses_note_turn();
}

static int compare_positions(const void *a, const void *b)
{
    const Access *first = a, *second = b;
    return (first->position > second->position) - (first->position < second->position);
}

/* Any I/O makes every thread that waits for some ready, only to find that it must wait again. */
static void drop_idle_threads(void)
{
    uint64_t run_later = 0;

    for (TurnRecord *turn = current.turns + current.turn_count; turn-- > current.turns;) {
        turn->able &= run_later | ~turn->retrying;
        run_later |= UINT64_C(1) << turn->thread % THREAD_BITS;
    }
}

const AccessLog *accesses_end_log(void)
{
    Access *all = current.accesses;

    if (logging)
        current.length = position_now();
    logging = false;
    drop_idle_threads();
    qsort(late, late_count, sizeof *late, compare_positions);
    for (uint32_t timely = current.count, to = current.count += late_count; late_count > 0;)
        all[--to] = timely > 0 && all[timely - 1].position > late[late_count - 1].position
                        ? all[--timely]
                        : late[--late_count];
    return &current;
}

static uint64_t whole_context(void)
{
    return local->calls.depth ? probes_call(0)->context : 0;
}

uint32_t accesses_whereabouts(void)
{
    return tried_key(local->calls.block ? local->calls.block->site : 0, whole_context());
}

static void add_call(AccessKind kind, uint32_t position)
{
    add((Access){.probe = local->calls.block,
                 .position = position,
                 .key = accesses_whereabouts() + kind,
                 .thread = here.thread,
                 .kind = kind,
                 .aimed = here.aimed || local->calls.block->aimed});
}

void accesses_note_call(void)
{
    if (logging && local->calls.block && position_now() > 0)
        add_call(ACCESS_CALL, position_now() - 1);
}

void accesses_interrupt_at(int64_t count)
{
    interrupt_at = count;
}

int64_t accesses_new_code_at(void)
{
    return new_code_at;
}

static void note_first_run(Probe *block, int64_t count)
{
    uint32_t bit = block->site % SEEN_BITS;

    block->runs = 1;
    if (!(seen[bit / 8] >> bit % 8 & 1))
        new_code_at = count;
    seen[bit / 8] |= 1 << bit % 8;
}

static void on_block(unsigned cpu, void *data)
{
    Probe *block = data;
    const Probe *caller = probes_enter(block);
    int64_t count =
        (int64_t)board->status.summary.instructions + farm_thread_progress() - block->index - 1;
    (void)cpu;

    if (caller) {
        const Call *below = local->calls.depth > 1 ? probes_call(1) : &(Call){0};
        probes_call(0)->context = below->context << BITS_FOR_A_CALL ^ caller->site;
        probes_call(0)->aimed = below->aimed << 1 | caller->aimed;
        probes_call(0)->from_program = !caller->in_runtime;
    }
    if (!block->runs)
        note_first_run(block, count);
    if (count >= interrupt_at)
        farm_thread_interrupt();
    if (logging) {
        here.position = (uint32_t)(count - current.start);
        here.context = whole_context() & NEAR_CALLS;
        here.aimed = local->calls.depth && probes_call(0)->aimed & AIMED_CALLS;
        here.inner = block->in_runtime && !(local->calls.depth && probes_call(0)->from_program);
        if (local->calls.returned)
            add_call(ACCESS_RETURN, here.position);
    }
    local->calls.returned = false;
}

static Access access_of(const Cell *cell, uint64_t address)
{
    const uint64_t *word = farm_guest_memory(address & ~UINT64_C(7));

    return (Access){cell->probe,
                    cell->position,
                    cell->word,
                    cell->key,
                    (uint32_t)random_mix(*word),
                    cell->locks,
                    cell->thread,
                    cell->wrote ? ACCESS_WRITE : ACCESS_READ,
                    cell->bytes,
                    cell->again,
                    cell->aimed,
                    cell->inner};
}

static inline void remember(Cell *cell, const Probe *probe, uint8_t bytes, bool writes)
{
    uint32_t position = here.position + probe->index;

    cell->again = cell->log == log_number && cell->thread == here.thread && (cell->bytes & bytes) &&
                  position - cell->position - 1 < NEAR;
    cell->probe = probe;
    cell->log = log_number;
    cell->position = position;
    cell->key = probe->site + here.context * 0x9e3779b1U;
    cell->locks = local->calls.locks.set;
    cell->thread = here.thread;
    cell->bytes = bytes;
    cell->wrote = writes;
    cell->aimed = probe->aimed || here.aimed;
    cell->inner = here.inner;
}

/* A loop that only reads a word, or only writes it, is logged for its first two rounds. */
static void use_shared(Cell *cell, const Probe *probe, uint64_t address, uint8_t bytes, bool writes)
{
    Cell before = *cell;

    if (!cell->shared && cell->log == log_number)
        late[late_count++] = access_of(cell, address);
    cell->shared = true;
    remember(cell, probe, bytes, writes);
    if (!before.shared || !before.again || !cell->again || before.key != cell->key ||
        before.wrote != writes)
        add(access_of(cell, address));
}

/* Neighbouring words have neighbouring cells, so a small program touches few pages. */
static inline void use_word(const Probe *probe, uint64_t address, uint8_t bytes, bool writes)
{
    uint32_t word = (uint32_t)(address >> 3) ^ (uint32_t)(address >> 35) << 19;
    Cell *cell = &cells[(word + ((word >> 9) * 0x9e3779b1U >> 14 << 7)) % CELLS];

    if (cell->word != word || cell->log < oldest_log)
        *cell = (Cell){.word = word, .user = here.thread};
    if (cell->shared || (cell->user != here.thread && (writes || cell->wrote)))
        use_shared(cell, probe, address, bytes, writes);
    else if (cell->user != here.thread)
        cell->user = SEVERAL_READERS;
    else if (writes || !cell->wrote)
        remember(cell, probe, bytes, writes);
}

static inline void use(const Probe *probe, uint32_t info, uint64_t address, bool writes)
{
    unsigned size = 1U << qemu_plugin_mem_size_shift(info);
    uint32_t bytes = ((1U << size) - 1) << address % 8;

    use_word(probe, address, (uint8_t)bytes, writes);
    if (bytes >> 8 && logging)
        use_word(probe, address + 8, (uint8_t)(bytes >> 8), writes);
}

static void on_load(unsigned cpu, uint32_t info, uint64_t address, void *probe)
{
    (void)cpu;
    if (logging)
        use(probe, info, address, false);
    locks_note(info, address, ((const Probe *)probe)->atomic, false);
}

static void on_store(unsigned cpu, uint32_t info, uint64_t address, void *probe)
{
    (void)cpu;
    if (logging)
        use(probe, info, address, true);
    locks_note(info, address, ((const Probe *)probe)->atomic, true);
}

static bool is_aimed(Place place)
{
    uint32_t after = points_lower_bound(place + 1);
    return after > 0 && place - board->points[after - 1].place < board->points[after - 1].count;
}

void scout_instrument(const Block *block)
{
    Probe *own = probes_new(block);

    qemu_plugin_register_vcpu_tb_exec_cb(block->handle, on_block, QEMU_NO_REGS, own);
    for (Probe *probe = own; probe <= own + own->accesses; probe++) {
        probe->site = (uint32_t)random_mix(probe->place);
        probe->aimed = is_aimed(probe->place);
        if (probe == own)
            continue;
        qemu_plugin_register_vcpu_mem_cb(probe->handle, on_load, QEMU_NO_REGS, QEMU_LOADS, probe);
        qemu_plugin_register_vcpu_mem_cb(probe->handle, on_store, QEMU_NO_REGS, QEMU_STORES, probe);
    }
}
