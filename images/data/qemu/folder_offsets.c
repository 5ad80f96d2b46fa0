#include "guest.h"

#include "folder_offsets.h"

#if TARGET_ABI_BITS == 32
static void halve_offsets(abi_ulong address, abi_long size)
{
    char *entries = lock_user(VERIFY_WRITE, address, size, 1);

    for (abi_long at = 0; entries && at < size;) {
        struct target_dirent64 *entry = (struct target_dirent64 *)(entries + at);
        if ((uint64_t)entry->d_off > UINT32_MAX)
            entry->d_off = (uint64_t)entry->d_off >> 32 & INT32_MAX;
        at += entry->d_reclen;
    }
    unlock_user(entries, address, size);
}

static void seek_to_whole_offset(int fd, off_t offset)
{
    struct stat status;

    if (offset > 0 && fstat(fd, &status) == 0 && S_ISDIR(status.st_mode))
        lseek(fd, lseek(fd, 0, SEEK_END) > UINT32_MAX ? offset << 32 : offset, SEEK_SET);
}

void folder_offsets_mend(const GuestCall *call, abi_long result)
{
    const uint64_t *args = call->args;

    if (is_error(result))
        return;
    if (call->number == TARGET_NR_getdents64)
        halve_offsets(args[1], result);
    else if (call->number == TARGET_NR_lseek && args[2] == SEEK_SET)
        seek_to_whole_offset(args[0], args[1]);
    else if (call->number == TARGET_NR__llseek && args[1] == 0 && args[4] == SEEK_SET)
        seek_to_whole_offset(args[0], args[2]);
}
#else
void folder_offsets_mend(const GuestCall *call, abi_long result)
{
}
#endif
