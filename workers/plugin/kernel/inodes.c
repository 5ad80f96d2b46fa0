/* What a file's status says, apart from its size and mode. The host's inode numbers, owners and
 * times differ between workers and between builds of one commit. So inode numbers count the files
 * that the run has looked at, the guest owns every file, and a file is a day old until the run
 * changes it. */
#include "workers/plugin/kernel/calls.h"

#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <string.h>
#include <sys/sysmacros.h>
#include <unistd.h>

enum {
    SECTOR = 512,
    PROC_INODE = 1, /* For all of /proc, whose numbers the host makes up again and again. */
    FIRST_INODE = 100,
};

#define GUEST_DEVICE makedev(8, 1)
#define DAY (86400 * SECOND)

/* The one that has this file, or else the empty one where it belongs. */
static uint32_t *slot_of(uint64_t device, uint64_t number)
{
    for (uint64_t at = random_mix(device) + number;; at++) {
        uint32_t *slot = &board->inode_slots[at % INODE_SLOTS];
        if (!*slot || (board->inodes[*slot - 1].host_device == device &&
                       board->inodes[*slot - 1].host_inode == number))
            return slot;
    }
}

void inodes_index(void)
{
    for (uint32_t i = 0; i < board->status.inodes; i++)
        *slot_of(board->inodes[i].host_device, board->inodes[i].host_inode) = i + 1;
}

void inodes_forget(uint32_t kept)
{
    for (uint32_t i = board->status.inodes; i-- > kept;)
        *slot_of(board->inodes[i].host_device, board->inodes[i].host_inode) = 0;
}

static bool is_in_proc(const struct stat *status)
{
    static struct stat proc;
    return (proc.st_dev || stat("/proc/self", &proc) == 0) && status->st_dev == proc.st_dev;
}

/* NULL for a file in /proc, or if the table is full. */
static BoardInode *inode_of(const struct stat *status)
{
    uint32_t *slot = slot_of(status->st_dev, status->st_ino);

    if (is_in_proc(status))
        return NULL;
    if (!*slot && board->status.inodes == MAX_INODES) {
        plugin_inexact("it looks at more than %d files", MAX_INODES);
        return NULL;
    }
    if (!*slot) {
        *slot = ++board->status.inodes;
        board->inodes[*slot - 1] =
            (BoardInode){.host_device = status->st_dev, .host_inode = status->st_ino};
    }
    return &board->inodes[*slot - 1];
}

uint64_t inodes_number(const struct stat *status)
{
    const BoardInode *inode = inode_of(status);

    if (inode)
        return FIRST_INODE + (uint64_t)(inode - board->inodes);
    return is_in_proc(status) ? PROC_INODE : FIRST_INODE + MAX_INODES + status->st_ino;
}

bool inodes_is_changed(const char *path)
{
    struct stat status;
    const uint32_t *slot = stat(path, &status) < 0 ? NULL : slot_of(status.st_dev, status.st_ino);
    return !slot || (*slot && board->inodes[*slot - 1].changed);
}

/* The caches that Python and Java compile from these record their times, and would be thrown away
 * in every run if the times were others. */
static bool has_recorded_time(int folder, const char *path)
{
    char link[32], target[PATH_MAX] = "";

    snprintf(link, sizeof link, "/proc/self/fd/%d", folder);
    if (!*path && readlink(link, target, sizeof target - 1) > 0)
        path = target;
    const char *suffix = strrchr(path, '.') ?: "";
    return strcmp(suffix, ".py") == 0 || strcmp(suffix, ".jar") == 0;
}

static void give_first_times(BoardInode *inode, const struct stat *status, int folder,
                             const char *path)
{
    if (inode->has_times)
        return;
    inode->has_times = true;
    inode->modified = inode->accessed = S_ISREG(status->st_mode) && has_recorded_time(folder, path)
                                            ? status->st_mtim.tv_sec * SECOND
                                            : clock_read(CLOCK_REALTIME) - clock_now() - DAY;
}

void inodes_disguise(struct stat *status, int folder, const char *path)
{
    BoardInode *inode = inode_of(status) ?: &(BoardInode){0};

    give_first_times(inode, status, folder, path);
    status->st_atim = clock_timespec(inode->accessed);
    status->st_mtim = status->st_ctim = clock_timespec(inode->modified);
    status->st_ino = inodes_number(status);
    status->st_dev = GUEST_DEVICE;
    status->st_uid = status->st_gid = GUEST_USER;
    if (S_ISDIR(status->st_mode))
        status->st_size = GUEST_BLOCK;
    /* Filesystems count a folder's links differently, and a cache may have linked a file. */
    if (S_ISDIR(status->st_mode) || !inode->changed)
        status->st_nlink = status->st_nlink > 0;
    status->st_blksize = GUEST_BLOCK;
    status->st_blocks = (status->st_size + GUEST_BLOCK - 1) / GUEST_BLOCK * (GUEST_BLOCK / SECTOR);
}

void inodes_touch(const struct stat *status)
{
    BoardInode *inode = inode_of(status);
    if (!inode)
        return;
    inode->modified = clock_read(CLOCK_REALTIME);
    inode->accessed = inode->has_times ? inode->accessed : inode->modified;
    inode->has_times = inode->changed = true;
}

static void touch_at(int folder, const char *path, int flags)
{
    struct stat status;
    if (fstatat(folder, path, &status, flags) == 0)
        inodes_touch(&status);
}

static void touch_folder_of(int folder, const char *path)
{
    char copy[PATH_MAX];
    snprintf(copy, sizeof copy, "%s", path);
    touch_at(folder, dirname(copy), 0);
}

void inodes_note_made(int folder, const char *path)
{
    touch_folder_of(folder, path);
    touch_at(folder, path, AT_SYMLINK_NOFOLLOW);
}

static long make_entry(const HostCall *call)
{
    int first = call->number == SYS_symlinkat ? 1 : 0;
    long result = farm_host_call(call);

    if (result == 0)
        inodes_note_made(call_int(call, first), call_pointer(call, first + 1));
    return result;
}

static long remove_entry(const HostCall *call)
{
    long result = farm_host_call(call);

    if (result == 0)
        touch_folder_of(call_int(call, 0), call_pointer(call, 1));
    return result;
}

static long rename_entry(const HostCall *call)
{
    long result = remove_entry(call);

    if (result == 0)
        touch_folder_of(call_int(call, 2), call_pointer(call, 3));
    return result;
}

static long link_entry(const HostCall *call)
{
    long result = farm_host_call(call);
    struct stat status;

    if (result < 0)
        return result;
    touch_folder_of(call_int(call, 2), call_pointer(call, 3));
    if (fstatat(call_int(call, 2), call_pointer(call, 3), &status, AT_SYMLINK_NOFOLLOW) == 0 &&
        inode_of(&status))
        inode_of(&status)->changed = true;
    return 0;
}

/* For calls that change a file's contents, and that never block. */
static long change_contents(const HostCall *call)
{
    long result = farm_host_call(call);

    if (result >= 0 && call->number == SYS_truncate)
        touch_at(AT_FDCWD, call_pointer(call, 0), 0);
    else if (result >= 0)
        touch_at(call_int(call, call->number == SYS_copy_file_range ? 2 : 0), "", AT_EMPTY_PATH);
    return result;
}

static void set_time(int64_t *time, const struct timespec *wanted)
{
    if (!wanted || wanted->tv_nsec == UTIME_NOW)
        *time = clock_read(CLOCK_REALTIME);
    else if (wanted->tv_nsec != UTIME_OMIT)
        *time = clock_nanoseconds(wanted);
}

static long set_times(const HostCall *call)
{
    const char *path = call_pointer(call, 1) ?: "";
    const struct timespec *times = call_pointer(call, 2);
    int folder = call_int(call, 0);
    long result = farm_host_call(call);
    struct stat status;

    if (result < 0 || fstatat(folder, path, &status, call_int(call, 3) | AT_EMPTY_PATH) < 0)
        return result;
    BoardInode *inode = inode_of(&status) ?: &(BoardInode){0};
    give_first_times(inode, &status, folder, path);
    set_time(&inode->accessed, times);
    set_time(&inode->modified, times ? times + 1 : NULL);
    return 0;
}

const CallRow inode_calls[] = {
    {SYS_mkdirat, make_entry},        {SYS_mknodat, make_entry},
    {SYS_symlinkat, make_entry},      {SYS_unlinkat, remove_entry},
    {SYS_renameat2, rename_entry},    {SYS_linkat, link_entry},
    {SYS_truncate, change_contents},  {SYS_ftruncate, change_contents},
    {SYS_fallocate, change_contents}, {SYS_pwrite64, change_contents},
    {SYS_pwritev, change_contents},   {SYS_copy_file_range, change_contents},
    {SYS_utimensat, set_times},       {0},
};
