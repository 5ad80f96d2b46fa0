#include "workers/plugin/probes.h"

enum {
    PROBES_AT_ONCE = 4096
};

static Probe probe_of(const Block *block, size_t index)
{
    const Insn *insn = &block->insns[index];
    return (Probe){.place = insn->place,
                   .handle = insn->handle,
                   .print = isa_print(block, index),
                   .index = (uint16_t)index,
                   .size = insn->size};
}

static Probe probe_of_block(const Block *block)
{
    const Insn *last = &block->insns[block->count - 1];
    Probe probe = probe_of(block, block->count - 1);

    probe.call = isa_is_call(block, last);
    if (probe.call && block->count > 1)
        probe.print = isa_print(block, block->count - 2) + 1; /* Its own bytes hold an address. */
    probe.start = (uint32_t)block->insns[0].address;
    probe.end = (uint32_t)(last->address + last->size);
    probe.in_runtime = block->in_runtime;
    probe.first = block->insns[0].place;
    return probe;
}

Probe *probes_new(const Block *block)
{
    static Probe *next;
    static size_t left;

    if (left < block->count) {
        next = plugin_reserve(PROBES_AT_ONCE * sizeof *next);
        left = PROBES_AT_ONCE;
    }
    Probe *own = next;
    *own = probe_of_block(block);
    /* The last instruction is a branch, whose only access is to the stack or a jump table. */
    for (size_t i = 0; i + 1 < block->count; i++) {
        if (!isa_may_share(&block->insns[i]))
            continue;
        Probe *access = &own[++own->accesses];
        *access = probe_of(block, i);
        access->helper = isa_is_helper(block);
        access->atomic = isa_is_atomic(block, &block->insns[i]);
    }
    next += 1 + own->accesses;
    left -= 1 + own->accesses;
    return own;
}
