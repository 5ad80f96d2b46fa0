/* Decodes the address that a load or a store uses. */
#pragma once

#include "triage/unwind/binary.h"

/* An address that is a register plus a constant, and perhaps an index. */
typedef struct {
    unsigned base; /* As DWARF numbers registers. */
    int64_t offset;
} MemoryOperand;

/* Of the instruction at ADDRESS, which is known to access memory. False if it has another form, or
 * is 32-bit ARM code, which cannot be told from Thumb here. */
bool operand_at(const Binary *binary, uint64_t address, MemoryOperand *operand);
