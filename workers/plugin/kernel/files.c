/* Opening files, and asking about them by their paths. */
#include "workers/plugin/kernel/calls.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <poll.h>
#include <stdio.h>
#include <string.h>
#include <sys/statvfs.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>
#include <unistd.h>

enum {
    DISK_BLOCKS = 1 << 20,
    FLAGS_ARE_VALID = 0x20, /* Among a filesystem's. */
};

/* For a call whose second argument is a path. */
static long call_at_path(const HostCall *call)
{
    char whole[PATH_MAX], buffer[PATH_MAX];
    const char *path = procfs_whole_path(call_int(call, 0), call_pointer(call, 1) ?: "", whole);
    HostCall changed = *call;

    if (procfs_is_hidden(path))
        return -ENOENT;
    if (*path)
        changed.args[1] = (long)procfs_host_path(path, buffer);
    return farm_host_call(&changed);
}

static long get_status(const HostCall *call)
{
    bool by_path = call->number == SYS_newfstatat;
    long result = by_path ? call_at_path(call) : farm_host_call(call);

    if (result == 0)
        inodes_disguise(call_pointer(call, by_path ? 2 : 1), call_int(call, 0),
                        (by_path ? call_pointer(call, 1) : NULL) ?: "");
    return result;
}

static struct statx_timestamp timestamp_of(struct timespec time)
{
    return (struct statx_timestamp){.tv_sec = time.tv_sec, .tv_nsec = time.tv_nsec};
}

static long get_extended_status(const HostCall *call)
{
    struct stat status;
    long result = get_status(&(HostCall){
        SYS_newfstatat,
        {call->args[0], call->args[1], (long)&status, call_int(call, 2) & ~AT_STATX_SYNC_TYPE}});
    if (result < 0)
        return result;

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
        .stx_atime = timestamp_of(status.st_atim),
        .stx_ctime = timestamp_of(status.st_ctim),
        .stx_mtime = timestamp_of(status.st_mtim),
        .stx_rdev_major = major(status.st_rdev),
        .stx_rdev_minor = minor(status.st_rdev),
        .stx_dev_major = major(status.st_dev),
        .stx_dev_minor = minor(status.st_dev),
    };
    return 0;
}

/* Those that hold ordinary files differ between workers. */
static long filesystem_type(long host_type)
{
    bool is_special = host_type == PROC_SUPER_MAGIC || host_type == DEVPTS_SUPER_MAGIC ||
                      host_type == PIPEFS_MAGIC || host_type == SOCKFS_MAGIC;
    return is_special ? host_type : EXT4_SUPER_MAGIC;
}

static long get_filesystem(const HostCall *call)
{
    struct statfs *space = call_pointer(call, 1);
    long result = call->number == SYS_statfs && procfs_is_hidden(call_pointer(call, 0))
                      ? -ENOENT
                      : farm_host_call(call);

    if (result == 0)
        *space = (struct statfs){.f_type = filesystem_type(space->f_type),
                                 .f_bsize = GUEST_BLOCK,
                                 .f_frsize = GUEST_BLOCK,
                                 .f_blocks = DISK_BLOCKS,
                                 .f_bfree = DISK_BLOCKS,
                                 .f_bavail = DISK_BLOCKS,
                                 .f_files = DISK_BLOCKS,
                                 .f_ffree = DISK_BLOCKS,
                                 .f_namelen = NAME_MAX,
                                 .f_flags = FLAGS_ARE_VALID | (space->f_flags & ST_RDONLY)};
    return result;
}

/* Links in /proc can name a pid, or a pipe's or a socket's inode. Gives the size of the TARGET. */
static long find_target(int folder, const char *path, char target[PATH_MAX])
{
    char buffer[PATH_MAX], kind[8], end = 0;
    struct stat status;

    if (strcmp(path, "/proc/self") == 0)
        return snprintf(target, PATH_MAX, "%d", process->pid);
    if (strcmp(path, "/proc/thread-self") == 0)
        return snprintf(target, PATH_MAX, "%d/task/%d", process->pid, self->tid);
    long size =
        call_at_path(&(HostCall){SYS_readlinkat, {folder, (long)path, (long)target, PATH_MAX - 1}});
    target[GREATER(size, 0)] = '\0';
    if (sscanf(target, "%7[a-z]:[%*[0-9]%c", kind, &end) == 2 &&
        fstatat(folder, procfs_host_path(path, buffer), &status, 0) == 0)
        return snprintf(target, PATH_MAX, "%s:[%lu]", kind, inodes_number(&status));
    return size;
}

static long read_link(const HostCall *call)
{
    char target[PATH_MAX];
    long room = call_int(call, 3);
    long size = room > 0 ? find_target(call_int(call, 0), call_pointer(call, 1), target) : -EINVAL;

    if (size > 0)
        memcpy(call_pointer(call, 2), target, LESSER(size, room));
    return size > 0 ? LESSER(size, room) : size;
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
    char whole[PATH_MAX], buffer[PATH_MAX];
    const char *path = procfs_whole_path(call_int(call, 0), call_pointer(call, 1), whole);
    int flags = call_int(call, 2);
    HostCall changed = *call;
    struct stat status;
    long result = 0;

    if (procfs_open(path, flags, &result))
        return result;
    if (strcmp(path, "/dev/ptmx") == 0)
        io_depend_on_host("it uses a terminal, which passes data by the host's clock");
    changed.args[1] = (long)(path = procfs_host_path(path, buffer));
    bool existed = fstatat(call_int(call, 0), path, &status, 0) == 0;
    if (existed && S_ISFIFO(status.st_mode) && !(flags & (O_NONBLOCK | O_PATH | O_DIRECTORY)))
        return open_fifo(&changed);
    result = farm_host_call(&changed);
    if (result >= 0 && !existed)
        inodes_note_made(call_int(call, 0), path);
    else if (result >= 0 && (flags & O_TRUNC) && fstat((int)result, &status) == 0)
        inodes_touch(&status);
    return result;
}

const CallRow file_calls[] = {
    {SYS_openat, open_file},        {SYS_fstat, get_status},
    {SYS_newfstatat, get_status},   {SYS_statx, get_extended_status},
    {SYS_statfs, get_filesystem},   {SYS_fstatfs, get_filesystem},
    {SYS_faccessat, call_at_path},  {SYS_readlinkat, read_link},
    {SYS_getdents64, folders_list}, {0},
};
