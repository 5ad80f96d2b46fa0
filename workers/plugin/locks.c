#include "workers/plugin/locks.h"

#include <string.h>

static bool is_zero(uint32_t info, uint64_t address)
{
    uint64_t value = 0;

    memcpy(&value, farm_guest_memory(address),
           LESSER((size_t)1 << qemu_plugin_mem_size_shift(info), sizeof value));
    return value == 0;
}

void locks_update(uint32_t info, uint64_t address, bool atomic, bool writes)
{
    HeldLocks *locks = &local->calls.locks;
    bool is_free = is_zero(info, address);

    if (!writes) {
        locks->was_free = is_free;
        return;
    }
    bool takes = atomic && locks->was_free && !is_free;
    if (!takes && !is_free)
        return;
    locks->set = 0;
    for (uint32_t *held = locks->addresses; held < locks->addresses + HELD_LOCKS; held++)
        *held = *held == (uint32_t)address ? 0 : *held;
    if (takes) {
        size_t spare = 0;
        while (spare + 1 < HELD_LOCKS && locks->addresses[spare])
            spare++;
        memmove(locks->addresses + 1, locks->addresses, spare * sizeof *locks->addresses);
        locks->addresses[0] = (uint32_t)address;
    }
    for (const uint32_t *held = locks->addresses; held < locks->addresses + HELD_LOCKS; held++)
        locks->set |= *held ? locks_bit(*held) : 0;
}
