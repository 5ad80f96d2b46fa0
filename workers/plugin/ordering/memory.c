/* Which of the guest's memory may be reordered. */
#include "workers/plugin/ordering/window.h"

enum {
    MOST_RANGES = 64
};

/* Host addresses. The last grows to cover any that there is no room for. */
static struct {
    uintptr_t start;
    uintptr_t end;
} shared[MOST_RANGES];
static unsigned shared_count;
static bool up_to_date;

bool memory_can_use(uint64_t address, unsigned size, bool writes)
{
    return farm_guest_can_use(farm_guest_memory(address & -4), writes) &&
           farm_guest_can_use(farm_guest_memory((address + size - 1) & -4), writes);
}

static bool add_if_shared(const HostMapping *mapping, void *unused)
{
    (void)unused;
    if (!mapping->shared || !farm_guest_has((const void *)mapping->start))
        return false;
    if (shared_count < MOST_RANGES)
        shared[shared_count++].start = mapping->start;
    shared[shared_count - 1].end = mapping->end;
    return false;
}

bool memory_is_shared(uint64_t address)
{
    uintptr_t host = (uintptr_t)farm_guest_memory(address);

    if (!up_to_date) {
        shared_count = 0;
        mappings_each(add_if_shared, NULL);
        up_to_date = true;
    }
    for (unsigned i = 0; i < shared_count; i++)
        if (host + LARGEST_ACCESS > shared[i].start && host < shared[i].end)
            return true;
    return false;
}

void memory_forget_mappings(void)
{
    up_to_date = false;
}
