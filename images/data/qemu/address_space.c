#include "guest.h"

#include "address_space.h"
#include "user-mmap.h"

void address_space_prepare(void)
{
    const char *base = getenv(HOOK_MMAP_BASE);
    if (base)
        task_unmapped_base = mmap_next_start = (abi_ulong)strtoull(base, NULL, 16);
}
