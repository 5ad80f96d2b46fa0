/* Follows the guest's accesses and calls, for the shadow. An access is known by the calls that led
 * to it too: the inside of a lock or an atomic helper runs all the time, while the call that
 * matters may run once. A signal handler counts as a thread of its own. */
#include "workers/plugin/shadow.h"

#include <time.h>

enum {
    STACK_DEPTH = 32,
    UNWIND_REACH = 4, /* How many frames a longjmp or an exception is looked for in. */
    HOT = 2048,
    HOT_SAMPLING = 16,
    EAGER_ACCESSES = 48,
    MAX_HANDLERS = 16,
    PROBES_AT_ONCE = 4096,
    BLOCKS_BETWEEN_CHECKS = 1 << 13,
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
    bool helper;
    bool handler; /* The rest are for a block, whose accesses' probes follow its own. */
    uint16_t accesses;
    uint32_t runs;
    uint32_t start;
    uint32_t end;
} Probe;

typedef struct {
    uint32_t site;
    uint32_t returns_to;
    uint32_t context; /* 0 until it is needed. */
} Call;

typedef struct CallStack {
    Call calls[STACK_DEPTH]; /* A ring: only the top matters. */
    uint32_t depth;
    uint32_t sampled;
    uint32_t eager; /* Accesses not to be sampled, since a rare call led to them. */
    Probe *calling; /* The last block, if it ended in a call. */
    bool in_handler;
} CallStack;

static bool stopped = true;
static uint8_t retired[RETIRED_BITS / 8];
static int64_t waste_to_go; /* Before it pays to translate everything again. */
static uint32_t wasted, blocks;
static int64_t counted_cpu;
static uint64_t handlers[MAX_HANDLERS];
static uint32_t handler_count;

static int64_t host_cpu_time(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (now.tv_sec * SECOND + now.tv_nsec) / MICROSECOND;
}

void learn_start(void)
{
    shadow_start();
    stopped = false;
    counted_cpu = host_cpu_time();
}

static CallStack *own_stack(void)
{
    if (!local->calls)
        local->calls = plugin_allocate(sizeof *local->calls);
    return local->calls;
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
        .flags = (probe->call ? SITE_CALL : 0) | (probe->helper ? SITE_HELPER : 0),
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
    own_stack()->sampled = own_stack()->sampled * 1664525 + 1013904223;
    if (own_stack()->sampled > UINT32_MAX / HOT_SAMPLING)
        return false;
    if (site->count < UINT32_MAX / 2)
        site->count += HOT_SAMPLING;
    return true;
}

static Call *call_at(uint32_t below_top)
{
    return &own_stack()->calls[(own_stack()->depth - 1 - below_top) % STACK_DEPTH];
}

static uint32_t current_context(void)
{
    if (own_stack()->depth == 0)
        return 0;
    Call *top = call_at(0);
    if (top->context)
        return top->context;

    uint32_t calls[CALLERS] = {0};
    for (uint32_t i = 0; i < LESSER(own_stack()->depth, CALLERS); i++)
        calls[i] = call_at(i)->site;
    return top->context = shadow_context(calls);
}

static Use current_use(uint32_t site, bool writes)
{
    return (Use){
        .site = site,
        .context = current_context(),
        .thread = self->id | own_stack()->in_handler,
        .births = board->status.births,
        .writes = writes,
    };
}

void learn_spawn(void)
{
    for (uint32_t i = 0; !stopped && i < LESSER(own_stack()->depth, CALLERS); i++)
        if (call_at(i)->site != NO_SITE)
            site_at(call_at(i)->site)->flags |= SITE_SPAWNS;
}

static void on_access(unsigned cpu, uint32_t info, uint64_t address, void *data)
{
    uint32_t site = site_of(data);
    (void)cpu;

    own_stack()->eager -= own_stack()->eager > 0;
    if (stopped || site == NO_SITE || (!count_run(site_at(site)) && !own_stack()->eager))
        return;
    if (shadow_access(current_use(site, qemu_plugin_mem_is_store(info)), address))
        learn_spawn();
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
    if (block->runs == UINT32_MAX || ++wasted % WASTE_IN_A_BATCH != 0)
        return;
    waste_to_go -= WASTE_IN_A_BATCH;
    if (waste_to_go < 0) {
        waste_to_go = WASTE_IN_A_BATCH;
        farm_code_forget_all();
    }
}

/* Learning slows the guest, so its time is kept from the run's timeout, and so must be bounded. */
static void count_time(void)
{
    int64_t cpu = host_cpu_time();

    board->status.learned += GREATER(cpu - counted_cpu, 0);
    counted_cpu = cpu;
    if (board->status.learned < (int64_t)board->plan.learn_limit)
        return;
    stopped = true;
    farm_code_forget_all();
}

/* Follows calls and returns. Only calls are decoded: a return is a block that starts where a call
 * left off. */
static void on_block(unsigned cpu, void *data)
{
    Probe *block = data, *caller = own_stack()->calling;
    (void)cpu;

    if (stopped)
        return;
    if (++blocks % BLOCKS_BETWEEN_CHECKS == 0)
        count_time();
    count_block(block);
    own_stack()->calling = block->call ? block : NULL;
    own_stack()->in_handler |= block->handler;
    if (caller && caller->end != block->start) {
        uint32_t site = site_of(caller);
        if (site != NO_SITE && count_run(site_at(site)) && site_at(site)->count < HOT)
            own_stack()->eager = EAGER_ACCESSES;
        own_stack()->depth++;
        *call_at(0) = (Call){site, caller->end, 0};
        return;
    }
    for (uint32_t i = 0; i < LESSER(own_stack()->depth, UNWIND_REACH); i++)
        if (call_at(i)->returns_to == block->start) {
            own_stack()->depth -= i + 1;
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
        left = PROBES_AT_ONCE;
    }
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
        probe->helper = isa_is_helper(block);
        qemu_plugin_register_vcpu_mem_cb(block->insns[i].handle, on_access, QEMU_NO_REGS,
                                         QEMU_LOADS_AND_STORES, probe);
    }
}

/* The kernel's state is shared too: files, pipes, children. */
void learn_syscall(uint32_t kind)
{
    if (!stopped && concurrent)
        shadow_share(current_use(NO_SITE, true), ~kind);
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
    if (!stopped)
        own_stack()->in_handler = false;
}
