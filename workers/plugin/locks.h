/* Guesses which locks the current thread holds, from its accesses alone. A lock is a word that an
 * atomic operation changes from 0, until the same thread sets it to 0 again. A counter may look
 * like one, so the guess only decides what is tried first. */
#pragma once

#include "workers/plugin/plugin.h"

/* The lock's bit in a set of them. */
static inline uint32_t locks_bit(uint64_t address)
{
    return 1U << ((uint32_t)address * 0x9e3779b1U >> 27);
}

void locks_update(uint32_t info, uint64_t address, bool atomic, bool writes);

/* After each access. INFO is QEMU's. */
static inline void locks_note(uint32_t info, uint64_t address, bool atomic, bool writes)
{
    if (atomic || (writes && (local->calls.locks.set & locks_bit(address))))
        locks_update(info, address, atomic, writes);
}
