/* Follows the guest's accesses and calls, for learning and for scouts. An access is known by the
 * calls that led to it too: the inside of a lock or an atomic helper runs all the time, while the
 * call that matters may run once. */
#pragma once

#include "workers/plugin/plugin.h"

enum {
    UNWIND_REACH = 4 /* How many frames a longjmp or an exception is looked for in. */
};

/* An instruction as translated. A block's probe is that of its last instruction, and the probes of
 * its accesses follow it. */
typedef struct Probe {
    Place place;
    QemuInsn *handle; /* Only during translation. */
    uint32_t print;
    uint32_t site;  /* Learning's: 1 + its index on the board. A scout's: a hash of its place. */
    uint16_t index; /* In its block. */
    uint8_t size;
    bool call;
    bool helper;
    bool atomic;
    bool aimed;
    bool handler; /* The rest are for a block. */
    bool in_runtime;
    uint16_t accesses;
    uint32_t runs;
    uint32_t start;
    uint32_t end;
    Place first;
} Probe;

/* Gives the block's probe. Translated code keeps its probes for good, so they are never freed. */
Probe *probes_new(const Block *block);

static inline Call *probes_call(uint32_t below_top)
{
    return &local->calls.calls[(local->calls.depth - 1 - below_top) % STACK_DEPTH];
}

/* The current thread begins BLOCK. If a call has led there, this puts a blank Call on top of its
 * stack, and gives the probe of the call. Only calls are decoded: a return is a block that starts
 * where a call left off. */
static inline Probe *probes_enter(Probe *block)
{
    CallStack *stack = &local->calls;
    Probe *before = stack->block;

    stack->block = block;
    if (before && before->call && before->end != block->start) {
        stack->depth++;
        *probes_call(0) = (Call){.returns_to = before->end};
        return before;
    }
    for (uint32_t i = 0; i < LESSER(stack->depth, UNWIND_REACH); i++)
        if (probes_call(i)->returns_to == block->start) {
            stack->depth -= i + 1;
            break;
        }
    return NULL;
}
