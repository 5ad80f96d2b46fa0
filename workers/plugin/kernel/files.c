/* What the guest learns about files. Inode numbers count the files that the run has looked at, and
 * a file that it has changed has a time from its own clock. */
#include "workers/plugin/kernel/calls.h"

#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>
#include <unistd.h>

enum {
    BLOCK = 4096,
    SECTOR = 512,
    FIRST_INODE = 100,
    DISK_BLOCKS = 1 << 20,
};

#define GUEST_DEVICE makedev(8, 1)
/* The host stamps files by a clock that lags by up to this. */
#define STAMP_LAG (20 * MILLISECOND)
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

void files_index_inodes(void)
{
    for (uint32_t i = 0; i < board->status.inodes; i++)
        *slot_of(board->inodes[i].host_device, board->inodes[i].host_inode) = i + 1;
}

void files_forget_inodes(uint32_t kept)
{
    for (uint32_t i = board->status.inodes; i-- > kept;)
        *slot_of(board->inodes[i].host_device, board->inodes[i].host_inode) = 0;
}

/* NULL if the table is full. */
static BoardInode *inode_of(uint64_t device, uint64_t number)
{
    uint32_t *slot = slot_of(device, number);

    if (!*slot && board->status.inodes == MAX_INODES) {
        plugin_inexact("it looks at more than %d files", MAX_INODES);
        return NULL;
    }
    if (!*slot) {
        *slot = ++board->status.inodes;
        board->inodes[*slot - 1] = (BoardInode){.host_device = device, .host_inode = number};
    }
    return &board->inodes[*slot - 1];
}

uint64_t files_inode(uint64_t host_device, uint64_t host_inode)
{
    const BoardInode *inode = inode_of(host_device, host_inode);
    return FIRST_INODE + (inode ? (uint64_t)(inode - board->inodes) : MAX_INODES + host_inode);
}

void files_touch(const struct stat *status)
{
    BoardInode *inode = inode_of(status->st_dev, status->st_ino);
    if (!inode)
        return;
    inode->host_time = 0;
    inode->time = clock_read(CLOCK_REALTIME);
}

static bool is_from_this_run(int64_t host_time)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return host_time >= board->status.host_date - STAMP_LAG &&
           host_time <= clock_nanoseconds(&now) + STAMP_LAG;
}

bool files_is_new(const char *path)
{
    struct stat status;
    return stat(path, &status) < 0 || is_from_this_run(clock_nanoseconds(&status.st_ctim));
}

/* A file keeps a time that is older than the run, or that the guest has set. Folders and links may
 * have been made for the run just before it, so theirs is at first always the same. */
static struct timespec time_of(BoardInode *inode, mode_t mode, int64_t host_time)
{
    if (S_ISREG(mode) && !is_from_this_run(host_time))
        return clock_timespec(host_time);
    if (!inode->time && !S_ISREG(mode))
        inode->time = clock_read(CLOCK_REALTIME) - clock_now() - DAY;
    else if (!inode->time || (inode->host_time && inode->host_time != host_time &&
                              (S_ISREG(mode) || S_ISDIR(mode))))
        inode->time = clock_read(CLOCK_REALTIME);
    inode->host_time = host_time;
    return clock_timespec(inode->time);
}

static void disguise(struct stat *status)
{
    BoardInode *inode = inode_of(status->st_dev, status->st_ino);

    status->st_mtim =
        time_of(inode ?: &(BoardInode){0}, status->st_mode, clock_nanoseconds(&status->st_mtim));
    status->st_atim = status->st_ctim = status->st_mtim;
    status->st_ino = files_inode(status->st_dev, status->st_ino);
    status->st_dev = GUEST_DEVICE;
    if (S_ISDIR(status->st_mode)) {
        status->st_size = BLOCK;
        status->st_nlink = status->st_nlink > 0; /* As on filesystems that do not count them. */
    }
    status->st_blksize = BLOCK;
    status->st_blocks = (status->st_size + BLOCK - 1) / BLOCK * (BLOCK / SECTOR);
}

/* For a call whose second argument is a path. */
static long call_at_path(const HostCall *call)
{
    char buffer[PATH_MAX];
    const char *path = call_pointer(call, 1);
    HostCall changed = *call;

    if (path && procfs_is_hidden(path))
        return -ENOENT;
    changed.args[1] = path ? (long)procfs_host_path(path, buffer) : 0;
    return farm_host_call(&changed);
}

static long get_status(const HostCall *call)
{
    bool by_path = call->number == SYS_newfstatat;
    long result = by_path ? call_at_path(call) : farm_host_call(call);

    if (result == 0)
        disguise(call_pointer(call, by_path ? 2 : 1));
    return result;
}

static long get_extended_status(const HostCall *call)
{
    struct stat status;
    long result = get_status(&(HostCall){
        SYS_newfstatat,
        {call->args[0], call->args[1], (long)&status, call_int(call, 2) & ~AT_STATX_SYNC_TYPE}});
    if (result < 0)
        return result;

    struct statx_timestamp time = {.tv_sec = status.st_mtim.tv_sec,
                                   .tv_nsec = status.st_mtim.tv_nsec};
    *(struct statx *)call->args[4] = (struct statx){
        .stx_mask = STATX_BASIC_STATS,
        .stx_blksize = status.st_blksize,
        .stx_nlink = status.st_nlink,
        .stx_uid = status.st_uid,
        .stx_gid = status.st_gid,
        .stx_mode = status.st_mode,
        .stx_ino = status.st_ino,
        .stx_size = status.st_size,
        .stx_blocks = status.st_blocks,
        .stx_atime = time,
        .stx_ctime = time,
        .stx_mtime = time,
        .stx_rdev_major = major(status.st_rdev),
        .stx_rdev_minor = minor(status.st_rdev),
        .stx_dev_major = major(status.st_dev),
        .stx_dev_minor = minor(status.st_dev),
    };
    return 0;
}

static long get_filesystem(const HostCall *call)
{
    struct statfs *space = call_pointer(call, 1);
    long result = call->number == SYS_statfs && procfs_is_hidden(call_pointer(call, 0))
                      ? -ENOENT
                      : farm_host_call(call);

    if (result == 0)
        *space = (struct statfs){.f_type = space->f_type,
                                 .f_bsize = BLOCK,
                                 .f_frsize = BLOCK,
                                 .f_blocks = DISK_BLOCKS,
                                 .f_bfree = DISK_BLOCKS,
                                 .f_bavail = DISK_BLOCKS,
                                 .f_files = DISK_BLOCKS,
                                 .f_ffree = DISK_BLOCKS,
                                 .f_namelen = NAME_MAX,
                                 .f_flags = space->f_flags};
    return result;
}

static long read_link(const HostCall *call)
{
    char pid[16];

    if (strcmp(call_pointer(call, 1), "/proc/self") != 0)
        return call_at_path(call);
    long size = snprintf(pid, sizeof pid, "%d", process->pid);
    memcpy(call_pointer(call, 2), pid, LESSER(size, call->args[3]));
    return LESSER(size, call->args[3]);
}

/* An empty pipe reads as ended while it has no writer. */
static bool has_had_writer(int fd)
{
    return poll(&(struct pollfd){fd, POLLIN, 0}, 1, 0) > 0 || read(fd, &(char){0}, 1) < 0;
}

/* It waits for the other end to be opened. */
static long open_fifo(const HostCall *call)
{
    HostCall gentle = *call;

    gentle.args[2] |= O_NONBLOCK;
    long fd = io_retry(&gentle, -ENXIO, NEVER);
    if (fd < 0)
        return fd;
    threads_wake_io();
    while ((call->args[2] & O_ACCMODE) == O_RDONLY && !has_had_writer((int)fd)) {
        long result = scheduler_wait(WAIT_IO, NEVER);
        if (result < 0) {
            close((int)fd);
            return result;
        }
    }
    fcntl((int)fd, F_SETFL, call_int(call, 2));
    return fd;
}

static long open_file(const HostCall *call)
{
    char buffer[PATH_MAX];
    const char *path = call_pointer(call, 1);
    int flags = call_int(call, 2);
    HostCall changed = *call;
    struct stat status;
    long result = 0;

    if (procfs_open(path, flags, &result))
        return result;
    if (strcmp(path, "/dev/ptmx") == 0)
        io_depend_on_host("it uses a terminal, which passes data by the host's clock");
    changed.args[1] = (long)(path = procfs_host_path(path, buffer));
    if (!(flags & (O_NONBLOCK | O_PATH | O_DIRECTORY)) &&
        fstatat(call_int(call, 0), path, &status, 0) == 0 && S_ISFIFO(status.st_mode))
        return open_fifo(&changed);
    result = farm_host_call(&changed);
    if (result >= 0 && (flags & (O_CREAT | O_TRUNC)) && fstat((int)result, &status) == 0 &&
        status.st_size == 0)
        files_touch(&status);
    return result;
}

const CallRow file_calls[] = {
    {SYS_openat, open_file},        {SYS_fstat, get_status},
    {SYS_newfstatat, get_status},   {SYS_statx, get_extended_status},
    {SYS_statfs, get_filesystem},   {SYS_fstatfs, get_filesystem},
    {SYS_faccessat, call_at_path},  {SYS_readlinkat, read_link},
    {SYS_getdents64, folders_list}, {0},
};
