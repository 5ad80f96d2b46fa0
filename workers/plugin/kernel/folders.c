/* Lists a folder in the same order on every filesystem: by a hash of each name. The descriptor's
 * offset is the hash of the last entry given, so a listing survives a fork, and files being
 * removed. */
#include "workers/plugin/kernel/calls.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    FIRST_HASH = 3, /* After "." and "..". */
    HASHES = 1 << 30,
};

typedef struct {
    struct dirent64 *entries;
    size_t count;
    off_t after; /* Entries up to this hash have been given already. */
} Listing;

static void add_entry(void *data, const char *name)
{
    Listing *listing = data;
    size_t length = strlen(name);
    off_t hash = length < FIRST_HASH && strspn(name, ".") == length
                     ? (off_t)length
                     : FIRST_HASH + stall_hash(name, length, 0) % HASHES;

    if (hash <= listing->after)
        return;
    if ((listing->count & (listing->count - 1)) == 0 &&
        !(listing->entries =
              reallocarray(listing->entries, 2 * listing->count + 1, sizeof *listing->entries)))
        plugin_fail("cannot get memory");
    struct dirent64 *entry = &listing->entries[listing->count++];
    *entry = (struct dirent64){1, hash, (offsetof(struct dirent64, d_name) + length + 8) & ~7U,
                               DT_DIR, ""};
    memcpy(entry->d_name, name, LESSER(length, NAME_MAX));
}

static long read_entries(Listing *listing, int fd)
{
    _Alignas(struct dirent64) char piece[32768];
    long size = 0;

    lseek(fd, 0, SEEK_SET);
    while ((size = HOST_CALL(getdents64, fd, (long)piece, sizeof piece)) > 0)
        for (const char *at = piece; at < piece + size;) {
            const struct dirent64 *entry = (const void *)at;
            add_entry(listing, entry->d_name);
            at += entry->d_reclen;
        }
    return size;
}

static int compare_entries(const void *a, const void *b)
{
    const struct dirent64 *first = a, *second = b;
    return (first->d_off > second->d_off) - (first->d_off < second->d_off)
               ?: strcmp(first->d_name, second->d_name);
}

/* Names with the same hash are given together, or the later would be lost. */
static size_t count_that_fit(const Listing *listing, size_t room)
{
    size_t count = 0;

    for (; count < listing->count && listing->entries[count].d_reclen <= room; count++)
        room -= listing->entries[count].d_reclen;
    while (count > 0 && count < listing->count &&
           listing->entries[count].d_off == listing->entries[count - 1].d_off)
        count--;
    return count;
}

/* What the host's listing says of these depends on its filesystems. The folder of a process or a
 * thread is not the host's, and stays as it is. */
static void fill_type_and_inode(int fd, struct dirent64 *entry)
{
    struct stat status;

    if (fstatat(fd, entry->d_name, &status, AT_SYMLINK_NOFOLLOW) < 0)
        return;
    entry->d_type = IFTODT(status.st_mode);
    entry->d_ino = inodes_number(&status);
}

long folders_list(const HostCall *call)
{
    int fd = call_int(call, 0);
    Listing listing = {.after = lseek(fd, 0, SEEK_CUR)};
    struct stat folder;
    long size = 0;

    if (listing.after < 0 || fstat(fd, &folder) < 0 || !S_ISDIR(folder.st_mode))
        return farm_host_call(call);
    if (!procfs_list(fd, add_entry, &listing))
        size = read_entries(&listing, fd);
    if (listing.count > 0)
        qsort(listing.entries, listing.count, sizeof *listing.entries, compare_entries);

    size_t count = size < 0 ? 0 : count_that_fit(&listing, (unsigned)call->args[2]);
    for (struct dirent64 *entry = listing.entries; entry < listing.entries + count; entry++) {
        fill_type_and_inode(fd, entry);
        memcpy((char *)call->args[1] + size, entry, entry->d_reclen);
        size += entry->d_reclen;
        listing.after = entry->d_off;
    }
    lseek(fd, listing.after, SEEK_SET);
    free(listing.entries);
    return size == 0 && listing.count > 0 ? -EINVAL : size;
}
