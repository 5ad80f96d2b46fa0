/* Finds the instructions at which threads share memory. A shadow table remembers the distinct
 * uses of each word, since on a busy host one thread may be done before another begins. When two
 * threads meet on one, both instructions are logged against it, and so are the calls that led to
 * them: the inside of a lock or an atomic helper runs all the time, while the call that matters may
 * run once. A signal handler counts as a thread of its own.
 *
 * Nothing here takes a lock. A lost update only loses a hint. */
#include "workers/plugin/plugin.h"

#include <stdlib.h>
#include <sys/mman.h>

enum {
    CALLERS = 5,
    STACK_DEPTH = 32,
    UNWIND_REACH = 4, /* How many frames a longjmp or an exception is looked for in. */
    CELLS = 1 << 20,
    USES = 1 << 21,
    USES_COMPARED = 48,
    CONTEXTS = 1 << 17,
    FILTER_SIZE = 1 << 18,
    RARE = 16,
    HOT = 2048,
    HOT_SAMPLING = 16,
    EAGER_ACCESSES = 48,
    FEW_TOUCHES = 6,
    MANY_TOUCHES = 64,
    MAX_HANDLERS = 16,
    MAX_MAPPINGS = 16,
    PROBES_AT_ONCE = 4096,
    NO_SITE = 0,
    BLOCKS_BETWEEN_CHECKS = 1 << 13,
    SEVERAL_OWNERS = 1,
    RETIRE_AFTER = 50000, /* Runs of a block that shares nothing. */
    RETIRED_BITS = 1 << 22,
    WASTE_IN_A_BATCH = 1 << 16,
    RUNS_FOR_A_TRANSLATION = 3000, /* Instrumented runs of a block that cost as much. */
};

/* An instruction as translated. It takes a site on the board when it first runs. */
typedef struct {
    Place place;
    uint32_t print;
    uint32_t site; /* 1 + its index. */
    uint8_t size;
    bool call;
    bool handler; /* The rest are for a block, whose accesses' probes follow its own. */
    uint16_t accesses;
    uint32_t runs;
    uint32_t start;
    uint32_t end;
} Probe;

typedef struct {
    uint32_t hash;
    uint32_t calls[CALLERS];
} Context;

typedef struct {
    uint32_t object;
    uint32_t site;
    uint32_t context;
    uint32_t thread; /* Odd in a signal handler. */
    uint32_t births : 30;
    uint32_t writes : 1;
    uint32_t logged : 1;
    uint32_t earlier; /* The word's use before this one. */
} Use;

/* One word. */
typedef struct {
    uint32_t object;
    uint32_t owner; /* The only thread to have used it, or SEVERAL_OWNERS. */
    uint32_t latest;
    uint32_t key;    /* Of its last access. */
    uint32_t leaver; /* The thread whose end clears it. */
} Cell;

typedef struct {
    Cell cells[CELLS];
    Use uses[USES]; /* A ring. */
    _Atomic uint32_t use_count;
    uint32_t keys[FILTER_SIZE];
    Context contexts[CONTEXTS];
    uint32_t logged[FILTER_SIZE];
} Shadow;

typedef struct {
    uint32_t site;
    uint32_t returns_to;
    uint32_t context; /* 0 until it is needed. */
} Call;

typedef struct {
    Call calls[STACK_DEPTH]; /* A ring: only the top matters. */
    uint32_t depth;
    uint32_t sampled;
    uint32_t
        eager; /* Accesses that are not to be sampled, since a call that is not hot made them. */
    uint32_t wasted;
    uint32_t blocks;
    int64_t cpu;    /* When it was last counted. */
    Probe *calling; /* The last block, if it ended in a call. */
    bool in_handler;
} Stack;

static Shadow *shadow;
static bool stopped;
static uint8_t retired[RETIRED_BITS / 8];
static _Atomic int64_t waste_to_go; /* Before it pays to translate everything again. */
static __thread Stack stack;
static uint64_t handlers[MAX_HANDLERS];
static _Atomic uint32_t handler_count;
static struct {
    uint64_t start;
    uint64_t size;
} mappings[MAX_MAPPINGS];
static _Atomic uint32_t mapping_count;

bool learn_start(void)
{
    shadow = plugin_reserve(sizeof *shadow);
    /* A child's copy of a word is not its parent's. */
    return shadow && madvise(shadow, sizeof *shadow, MADV_WIPEONFORK) == 0;
}

static StallSite *site_at(uint32_t site)
{
    return &board->sites[(site - 1) % MAX_SITES];
}

static uint32_t site_of(Probe *probe)
{
    if (probe->site != NO_SITE || board->status.sites >= MAX_SITES)
        return probe->site;
    uint32_t site = ++board->status.sites;
    if (site > MAX_SITES)
        return NO_SITE;
    *site_at(site) = (StallSite){
        .place = probe->place,
        .print = probe->print,
        .inner = site - 1,
        .size = probe->size,
        .flags = probe->call ? SITE_CALL : 0,
    };
    return probe->site = site;
}

/* Counts a run of SITE. A hot site is only sampled, or its counter would be the hottest word. */
static bool count_run(StallSite *site)
{
    if (site->count < HOT) {
        site->count++;
        return true;
    }
    stack.sampled = stack.sampled * 1664525 + 1013904223;
    if (stack.sampled > UINT32_MAX / HOT_SAMPLING)
        return false;
    if (site->count < UINT32_MAX / 2)
        site->count += HOT_SAMPLING;
    return true;
}

static Call *call_at(uint32_t below_top)
{
    return &stack.calls[(stack.depth - 1 - below_top) % STACK_DEPTH];
}

static uint32_t current_context(void)
{
    if (stack.depth == 0)
        return 0;
    Call *top = call_at(0);
    if (top->context)
        return top->context;

    Context context = {0};
    uint64_t hash = 0;
    for (uint32_t i = 0; i < LESSER(stack.depth, CALLERS); i++) {
        context.calls[i] = call_at(i)->site;
        hash = hash * 0x100000001b3U + context.calls[i];
    }
    context.hash = (uint32_t)random_mix(hash) | 1U << 31;
    if (shadow->contexts[context.hash % CONTEXTS].hash != context.hash)
        shadow->contexts[context.hash % CONTEXTS] = context;
    return top->context = context.hash;
}

static void log_touch(uint32_t number, uint32_t object, uint8_t flags, uint32_t most)
{
    StallSite *site = site_at(number);
    if ((site->flags & flags) != flags)
        site->flags |= flags;
    if (site->touches >= most)
        return;

    uint64_t key = random_mix((uint64_t)object << 32 | number);
    uint32_t *logged = &shadow->logged[(number * 16 + key % 16) % FILTER_SIZE];
    if (*logged == key >> 32 || board->status.touches >= MAX_TOUCHES)
        return;
    *logged = key >> 32;
    site->touches++;
    uint32_t index = board->status.touches++;
    if (index < MAX_TOUCHES)
        board->touches[index] = (StallTouch){object, number - 1};
}

static void log_use(Use *use, uint32_t most)
{
    const Context *context = &shadow->contexts[use->context % CONTEXTS];
    uint8_t flags = (use->writes ? SITE_WRITES : 0) | (use->thread & 1 ? SITE_HANDLER : 0);
    uint32_t inner = use->site;

    if (use->logged)
        return;
    use->logged = true;
    if (inner != NO_SITE)
        log_touch(inner, use->object, flags, most);
    for (int i = 0; i < CALLERS && context->hash == use->context; i++) {
        uint32_t call = context->calls[i];
        if (call == NO_SITE)
            break;
        if (inner != NO_SITE && site_at(call)->touches == 0)
            site_at(call)->inner = inner - 1;
        log_touch(call, use->object, flags, most);
        inner = call;
    }
}

/* A busy site is logged against only a few words, unless a rare one uses the word too. */
static void find_meetings(Use *use)
{
    uint32_t index = use->earlier;

    for (int left = USES_COMPARED; index != 0 && left > 0; left--) {
        Use *other = &shadow->uses[index % USES];
        if (other->object != use->object)
            return;
        index = other->earlier;
        if (other->thread == use->thread || !(other->writes || use->writes) ||
            lineage_orders(other->thread, other->births))
            continue;
        log_use(use, site_at(other->site)->count <= RARE ? MANY_TOUCHES : FEW_TOUCHES);
        log_use(other, site_at(use->site)->count <= RARE ? MANY_TOUCHES : FEW_TOUCHES);
    }
}

static Use current_use(uint32_t site, uint32_t object, bool writes)
{
    return (Use){
        .object = object,
        .site = site,
        .context = current_context(),
        .thread = (self ? self->id : 0) | stack.in_handler,
        .births = board->status.births,
        .writes = writes,
    };
}

static uint32_t object_at(uint64_t address)
{
    return (uint32_t)(address >> 2 ^ address >> 34 << 20);
}

/* Neighbouring words have neighbouring slots, so a small program touches few pages. */
static uint32_t slot_of(uint32_t object)
{
    return object + (uint32_t)random_mix(object >> 10) * 128;
}

static Cell *cell_of(uint32_t object)
{
    Cell *cell = &shadow->cells[slot_of(object) % CELLS];
    if (cell->object != object)
        *cell = (Cell){.object = object};
    return cell;
}

/* False if this thread has lately made the same use of the word, and started no thread since. */
static bool is_new(Cell *cell, const Use *use)
{
    uint32_t key = random_mix(((uint64_t)use->site << 32 | use->context) +
                              ((uint64_t)use->thread << 16) + use->object * 0x9e3779b97f4a7c15U +
                              (self ? self->children * 2 : 0) + use->writes);
    uint32_t *seen = &shadow->keys[(slot_of(use->object) * 4 + key % 64) % FILTER_SIZE];

    if (cell->key == key || *seen == key)
        return false;
    cell->key = *seen = key;
    return true;
}

void learn_spawn(void)
{
    for (uint32_t i = 0; shadow && i < LESSER(stack.depth, CALLERS); i++)
        if (call_at(i)->site != NO_SITE)
            site_at(call_at(i)->site)->flags |= SITE_SPAWNS;
}

static void on_access(unsigned cpu, uint32_t info, uint64_t address, void *data)
{
    uint32_t site = site_of(data);
    (void)cpu;

    stack.eager -= stack.eager > 0;
    if (stopped || site == NO_SITE || (!count_run(site_at(site)) && !stack.eager))
        return;
    Use use = current_use(site, object_at(address), qemu_plugin_mem_is_store(info));
    Cell *cell = cell_of(use.object);
    if (cell->leaver) {
        lineage_join(cell->leaver);
        learn_spawn();
        cell->leaver = 0;
    }
    if (!is_new(cell, &use))
        return;

    /* Another process's uses are not in our shadow, so any use of such memory counts. */
    for (uint32_t i = 0; i < LESSER(mapping_count, MAX_MAPPINGS); i++)
        if (address - mappings[i].start < mappings[i].size) {
            use.object = object_at(address - mappings[i].start);
            log_use(&use, FEW_TOUCHES);
            return;
        }
    use.earlier = cell->latest;
    cell->owner = cell->latest == 0 || cell->owner == use.thread ? use.thread : SEVERAL_OWNERS;
    if (cell->owner == SEVERAL_OWNERS)
        find_meetings(&use);
    uint32_t index = ++shadow->use_count;
    shadow->uses[index % USES] = use;
    cell->latest = index;
}

static uint32_t retired_bit(const Probe *block)
{
    return random_mix(block->place + (block->end - block->start)) % RETIRED_BITS;
}

/* Most of a long run is spent in a few loops that share nothing. They are left bare when they are
 * next translated, which is brought about once watching them has cost more than that does. */
static void count_block(Probe *block)
{
    if (block->runs < RETIRE_AFTER) {
        if (++block->runs < RETIRE_AFTER)
            return;
        for (const Probe *access = block + 1; access <= block + block->accesses; access++)
            if (access->site != NO_SITE && site_at(access->site)->touches > 0)
                block->runs = UINT32_MAX;
        if (block->runs != UINT32_MAX)
            retired[retired_bit(block) / 8] |= 1 << retired_bit(block) % 8;
    }
    if (block->runs == UINT32_MAX || ++stack.wasted % WASTE_IN_A_BATCH != 0)
        return;
    if (atomic_fetch_sub(&waste_to_go, WASTE_IN_A_BATCH) < WASTE_IN_A_BATCH &&
        farm_translate_again) {
        waste_to_go = WASTE_IN_A_BATCH;
        farm_translate_again();
    }
}

/* Learning slows the guest, so its time is kept from the run's timeout, and so must be bounded. */
static void count_time(void)
{
    int64_t cpu = aside_clock(CLOCK_THREAD_CPUTIME_ID);

    board->status.learned += GREATER(cpu - stack.cpu, 0);
    stack.cpu = cpu;
    if (board->status.learned < (int64_t)board->plan.learn_limit)
        return;
    stopped = true;
    if (farm_translate_again)
        farm_translate_again();
}

/* Follows calls and returns. Only calls are decoded: a return is a block that starts where a call
 * left off. */
static void on_block(unsigned cpu, void *data)
{
    Probe *block = data, *caller = stack.calling;
    (void)cpu;

    if (stopped)
        return;
    if (++stack.blocks % BLOCKS_BETWEEN_CHECKS == 0)
        count_time();
    count_block(block);
    stack.calling = block->call ? block : NULL;
    stack.in_handler |= block->handler;
    if (caller && caller->end != block->start) {
        uint32_t site = site_of(caller);
        if (site != NO_SITE && count_run(site_at(site)) && site_at(site)->count < HOT)
            stack.eager = EAGER_ACCESSES;
        stack.depth++;
        *call_at(0) = (Call){site, caller->end, 0};
        return;
    }
    for (uint32_t i = 0; i < LESSER(stack.depth, UNWIND_REACH); i++)
        if (call_at(i)->returns_to == block->start) {
            stack.depth -= i + 1;
            return;
        }
}

/* Room for COUNT in a row. Translated code keeps its probes for good, so they are never freed. */
static Probe *probes_new(size_t count)
{
    static Probe *next;
    static size_t left;

    if (left < count) {
        next = plugin_reserve(PROBES_AT_ONCE * sizeof *next);
        left = next ? PROBES_AT_ONCE : 0;
    }
    if (left < count)
        return NULL;
    left -= count;
    next += count;
    return next - count;
}

static Probe probe_of(const Block *block, size_t index)
{
    const Insn *insn = &block->insns[index];
    return (Probe){.place = insn->place, .print = isa_print(block, index), .size = insn->size};
}

/* It stands for the block's last instruction too, if that is a call. */
static Probe probe_of_block(const Block *block)
{
    const Insn *last = &block->insns[block->count - 1];
    Probe probe = probe_of(block, block->count - 1);

    probe.call = isa_is_call(block, last);
    if (probe.call && block->count > 1)
        probe.print = isa_print(block, block->count - 2) + 1; /* Its own bytes hold an address. */
    probe.start = (uint32_t)block->insns[0].address;
    probe.end = (uint32_t)(last->address + last->size);
    for (uint32_t i = 0; i < LESSER(handler_count, MAX_HANDLERS); i++)
        probe.handler |= handlers[i] == block->insns[0].address;
    /* The last instruction is a branch, whose only access is to the stack or a jump table. */
    for (const Insn *insn = block->insns; insn < last; insn++)
        probe.accesses += isa_may_share(insn);
    return probe;
}

void learn_instrument(const Block *block)
{
    Probe own = probe_of_block(block);
    uint32_t bit = retired_bit(&own);
    Probe *probe =
        stopped || (retired[bit / 8] >> bit % 8 & 1) ? NULL : probes_new(1 + own.accesses);

    waste_to_go += RUNS_FOR_A_TRANSLATION;
    if (!probe)
        return;
    *probe = own;
    qemu_plugin_register_vcpu_tb_exec_cb(block->handle, on_block, QEMU_NO_REGS, probe);
    for (size_t i = 0; i + 1 < block->count; i++) {
        if (!isa_may_share(&block->insns[i]))
            continue;
        *++probe = probe_of(block, i);
        qemu_plugin_register_vcpu_mem_cb(block->insns[i].handle, on_access, QEMU_NO_REGS,
                                         QEMU_LOADS_AND_STORES, probe);
    }
}

/* The kernel's state is shared too: files, pipes, children. */
void learn_syscall(uint32_t kind)
{
    if (!shadow || !concurrent)
        return;
    Use use = current_use(NO_SITE, ~kind, true);
    log_use(&use, FEW_TOUCHES);
}

/* Whoever next reads that word has joined this thread. */
void learn_thread_exit(void)
{
    if (shadow && self)
        cell_of(object_at(self->exit_word))->leaver = self->id;
}

void learn_handler(uint64_t address)
{
    address &= guest == GUEST_ARM ? ~(uint64_t)1 : UINT64_MAX;
    for (uint32_t i = 0; i < LESSER(handler_count, MAX_HANDLERS); i++)
        if (handlers[i] == address)
            return;
    handlers[handler_count++ % MAX_HANDLERS] = address;
}

void learn_handler_returned(void)
{
    stack.in_handler = false;
}

void learn_shared_mapping(uint64_t address, uint64_t size)
{
    uint32_t index = mapping_count++ % MAX_MAPPINGS;
    mappings[index].start = address;
    mappings[index].size = size;
}
