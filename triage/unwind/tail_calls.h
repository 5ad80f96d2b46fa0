/* Finds the functions that left a stack by ending with a jump to another. */
#pragma once

#include "triage/unwind/address_space.h"

typedef struct {
    uint64_t address; /* Inside the jump. */
    bool is_exact;    /* Otherwise the function is right, but may have left by another jump. */
} TailCall;

/* The TailCalls that led from the call that returns to PC to the function that holds CALLEE,
 * outermost first. Only those that are certain. */
GArray *tail_calls_between(const AddressSpace *space, uint64_t pc, uint64_t callee);
