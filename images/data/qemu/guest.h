/* The guest's memory, as QEMU keeps it. */
#pragma once

#include <stdint.h>

#if defined(FARM_GUEST_ARM) || defined(FARM_GUEST_I386)
typedef uint32_t GuestWord;
#else
typedef uint64_t GuestWord;
#endif

extern uintptr_t guest_base;
int page_get_flags(GuestWord address);

enum {
    GUEST_PAGE = 4096,
    GUEST_PAGE_READABLE = 0x1,
    GUEST_PAGE_EXECUTABLE = 0x4,
    GUEST_PAGE_VALID = 0x8,
    GUEST_PAGE_WRITABLE = 0x10,
    GUEST_PAGE_ANONYMOUS = 0x80,
};

static inline void *guest_memory(uint64_t address)
{
    return (void *)(guest_base + (uintptr_t)address);
}
