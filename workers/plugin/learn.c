/* Hands the guest's accesses to the shadow, with the calls that led to them. A signal handler
 * counts as a thread of its own. */
#include "workers/plugin/locks.h"
#include "workers/plugin/probes.h"
#include "workers/plugin/shadow.h"

enum {
    HOT = 2048,
    HOT_SAMPLING = 16,
    EAGER_ACCESSES = 48,
    MAX_HANDLERS = 16,
    BLOCKS_BETWEEN_CHECKS = 1 << 13,
    RETIRE_AFTER = 50000, /* Runs of a block that shares nothing. */
    RETIRED_BITS = 1 << 22,
    WASTE_IN_A_BATCH = 1 << 16,
    RUNS_FOR_A_TRANSLATION = 3000, /* Instrumented runs of a block that cost as much. */
};

static bool stopped = true;
static uint8_t retired[RETIRED_BITS / 8];
static int64_t waste_to_go; /* Before it pays to translate everything again. */
static uint32_t wasted, blocks;
static int64_t counted_cpu;
static uint64_t handlers[MAX_HANDLERS];
static uint32_t handler_count;

void learn_start(void)
{
    shadow_start();
    stopped = false;
    counted_cpu = plugin_host_time();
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
    local->calls.sampled = local->calls.sampled * 1664525 + 1013904223;
    if (local->calls.sampled > UINT32_MAX / HOT_SAMPLING)
        return false;
    if (site->count < UINT32_MAX / 2)
        site->count += HOT_SAMPLING;
    return true;
}

static uint32_t current_context(void)
{
    if (local->calls.depth == 0)
        return 0;
    Call *top = probes_call(0);
    if (top->context)
        return (uint32_t)top->context;

    uint32_t calls[CALLERS] = {0};
    for (uint32_t i = 0; i < LESSER(local->calls.depth, CALLERS); i++)
        calls[i] = probes_call(i)->site;
    top->context = shadow_context(calls);
    return (uint32_t)top->context;
}

static Use current_use(uint32_t site, bool writes)
{
    return (Use){
        .site = site,
        .context = current_context(),
        .thread = self->id | local->calls.in_handler,
        .births = board->status.births,
        .writes = writes,
    };
}

void learn_spawn(void)
{
    for (uint32_t i = 0; !stopped && i < LESSER(local->calls.depth, CALLERS); i++)
        if (probes_call(i)->site != NO_SITE)
            site_at(probes_call(i)->site)->flags |= SITE_SPAWNS;
}

static void on_access(unsigned cpu, uint32_t info, uint64_t address, void *data)
{
    Probe *probe = data;
    uint32_t site = site_of(probe);
    uint32_t locks = local->calls.locks.set | (probe->atomic ? locks_bit(address) : 0);
    bool writes = qemu_plugin_mem_is_store(info);
    (void)cpu;

    locks_note(info, address, probe->atomic, writes);
    local->calls.eager -= local->calls.eager > 0;
    if (stopped || site == NO_SITE || (!count_run(site_at(site)) && !local->calls.eager))
        return;
    Use use = current_use(site, writes);
    use.locks = locks;
    if (shadow_access(use, address))
        learn_spawn();
}

static uint32_t retired_bit(Place first, Place last)
{
    return random_mix(last + (first << 16)) % RETIRED_BITS;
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
        uint32_t bit = retired_bit(block->first, block->place);
        retired[bit / 8] |= (block->runs != UINT32_MAX) << bit % 8;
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
    int64_t cpu = plugin_host_time();

    board->status.learned += GREATER(cpu - counted_cpu, 0);
    counted_cpu = cpu;
    if (board->status.learned < (int64_t)board->plan.learn_limit)
        return;
    board->status.summary.learned_until = board->status.summary.instructions;
    stopped = true;
    farm_code_forget_all();
}

static void on_block(unsigned cpu, void *data)
{
    Probe *block = data;
    (void)cpu;

    if (stopped)
        return;
    if (++blocks % BLOCKS_BETWEEN_CHECKS == 0)
        count_time();
    count_block(block);
    local->calls.in_handler |= block->handler;
    Probe *caller = probes_enter(block);
    uint32_t site = caller ? (probes_call(0)->site = site_of(caller)) : NO_SITE;
    if (site != NO_SITE && count_run(site_at(site)) && site_at(site)->count < HOT)
        local->calls.eager = EAGER_ACCESSES;
}

void learn_instrument(const Block *block)
{
    uint32_t bit = retired_bit(block->insns[0].place, block->insns[block->count - 1].place);

    waste_to_go += RUNS_FOR_A_TRANSLATION;
    if (stopped || (retired[bit / 8] >> bit % 8 & 1))
        return;
    Probe *own = probes_new(block);
    for (uint32_t i = 0; i < LESSER(handler_count, MAX_HANDLERS); i++)
        own->handler |= handlers[i] == block->insns[0].address;
    qemu_plugin_register_vcpu_tb_exec_cb(block->handle, on_block, QEMU_NO_REGS, own);
    for (Probe *access = own + 1; access <= own + own->accesses; access++)
        qemu_plugin_register_vcpu_mem_cb(access->handle, on_access, QEMU_NO_REGS,
                                         QEMU_LOADS_AND_STORES, access);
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
        local->calls.in_handler = false;
}
