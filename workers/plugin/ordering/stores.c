/* The window of a delayed store. Every store is made in memory as usual, since no other thread runs
 * meanwhile. Those that may not overtake the delayed one join it in a buffer, and are hidden and
 * committed with it: a release, a store after a DMB ST, one to the same address, and on x86 any.
 * Loads are all made in order, so dependencies need no tracking. */
#include "workers/plugin/ordering/window.h"

#include <string.h>

WindowStep stores_instruction(Window *window, const GuestInstruction *instruction)
{
    unsigned ordering = instruction->ordering;

    window->keeps_stores_in_order |= (ordering & FENCE_STORES) != 0;
    if (window_is_full(window) || ((ordering & ACCESS_AFTER_RELEASES) && window->released))
        return WINDOW_ENDS;
    window->released |= (ordering & ACCESS_RELEASE) != 0;
    return WINDOW_GOES_ON;
}

static const BufferedStore *latest_overlapping(const Window *window, const GuestAccess *access)
{
    for (const BufferedStore *store = window->buffer + window->buffered; store-- > window->buffer;)
        if (ranges_overlap(store->address, store->size, access->address, access->size))
            return store;
    return NULL;
}

static WindowStep add_to_buffer(Window *window, const GuestAccess *access,
                                const BufferedStore *latest)
{
    if (latest && latest->address == access->address && latest->size == access->size)
        return WINDOW_GOES_ON;
    if (window->buffered == BUFFERED_STORES ||
        !memory_can_use(access->address, access->size, false))
        return WINDOW_ENDS;
    BufferedStore *store = &window->buffer[window->buffered++];
    store->address = access->address;
    store->size = access->size;
    memcpy(store->other, farm_guest_memory(access->address), access->size);
    return WINDOW_GOES_ON;
}

WindowStep stores_access(Window *window, const GuestAccess *access)
{
    const BufferedStore *latest = latest_overlapping(window, access);
    bool must_follow = latest || window->instructions == 1 || window->keeps_stores_in_order ||
                       (access->ordering & ACCESS_RELEASE);

    if (memory_is_shared(access->address) || ((access->ordering & ACCESS_ATOMIC) && must_follow))
        return WINDOW_ENDS;
    if (access->store && must_follow)
        return add_to_buffer(window, access, latest);
    /* A load may take its value from one buffered store, but processors do not mix sources. */
    if (latest)
        return range_covers(latest->address, latest->size, access) ? WINDOW_GOES_ON : WINDOW_ENDS;
    if (access->first && !access->on_stack)
        window_overtake(window, access);
    return WINDOW_GOES_ON;
}

static void exchange(BufferedStore *store)
{
    uint8_t *memory = farm_guest_memory(store->address), bytes[LARGEST_ACCESS];

    /* This also has QEMU drop any code that it has translated from there. */
    if (!memory_can_use(store->address, store->size, true))
        return;
    memcpy(bytes, memory, store->size);
    memcpy(memory, store->other, store->size);
    memcpy(store->other, bytes, store->size);
}

void stores_hide(Window *window)
{
    for (unsigned i = window->buffered; i-- > 0;)
        exchange(&window->buffer[i]);
}

void stores_commit(Window *window)
{
    for (BufferedStore *store = window->buffer; store < window->buffer + window->buffered;
         store++) {
        window_tell_held(
            &(GuestAccess){.address = store->address, .size = store->size, .store = true});
        exchange(store);
    }
    window->buffered = 0;
}
