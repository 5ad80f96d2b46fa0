/* The ways of getting from a frame to its caller's. Each changes FRAME only if it succeeds. */
#pragma once

#include "triage/unwind/address_space.h"

typedef struct {
    Registers registers;
    bool interrupted; /* Its pc is the next instruction to run, not a return address. */
    bool guessed;     /* Found without unwind tables, so only its pc is fairly sure. */
} Cursor;

/* An address inside the instruction that FRAME is at. */
static inline uint64_t cursor_address(const AddressSpace *space, const Cursor *frame)
{
    return abi_code_address(space->abi, frame->registers.pc) - !frame->interrupted;
}

typedef enum {
    STEP_MADE,
    STEP_OUTERMOST,
    STEP_UNKNOWN, /* No table covers it. */
    STEP_FAILED,  /* One does, but the stack is missing or corrupt. */
} StepResult;

/* By .eh_frame or .debug_frame. */
StepResult cfi_step(const AddressSpace *space, Cursor *frame);

/* By .ARM.exidx. */
bool arm_table_step(const AddressSpace *space, Cursor *frame);

/* By working out what the function's first instructions pushed. */
bool arm_prologue_step(const AddressSpace *space, Cursor *frame);
