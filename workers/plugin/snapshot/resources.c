#include "workers/plugin/snapshot/resources.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "workers/plugin/plugin.h"
#include "workers/plugin/snapshot/epolls.h"
#include "workers/stalls/snapshot_protocol.h"

enum {
    MOST_DESCRIPTORS = 256,
    MOST_MAPPINGS = 4096,
    MOST_LOCKS = 64,
};

typedef struct {
    int number;
    bool closes_on_exec;
    HostFileId file;
} Descriptor;

typedef struct {
    void *start;
    size_t size;
    off_t offset;
    int protection;
} SharedMapping;

typedef struct {
    int fd;
    int command; /* For fcntl(), or 0 for flock(). */
    struct flock range;
} Lock;

struct Resources {
    int connection;
    Descriptor descriptors[MOST_DESCRIPTORS];
    size_t descriptor_count;
    SharedMapping mappings[MOST_MAPPINGS];
    size_t mapping_count;
    Lock locks[MOST_LOCKS];
    size_t lock_count;
    char folder[PATH_MAX];
};

/* From a line such as "lock: 1: POSIX ADVISORY WRITE 359 00:13:11691 0 EOF". */
static bool add_lock(Resources *resources, int fd, const char *line)
{
    char kind[16], type[16], start[24], end[24];

    if (resources->lock_count == MOST_LOCKS ||
        sscanf(line, "lock: %*s %15s ADVISORY %15s %*s %*s %23s %23s", kind, type, start, end) != 4)
        return false;
    off_t from = strtoll(start, NULL, 10);
    resources->locks[resources->lock_count++] = (Lock){
        fd,
        strcmp(kind, "FLOCK") == 0   ? 0
        : strcmp(kind, "POSIX") == 0 ? F_SETLK
                                     : F_OFD_SETLK,
        {.l_type = strcmp(type, "WRITE") == 0 ? F_WRLCK : F_RDLCK,
         .l_start = from,
         .l_len = strcmp(end, "EOF") == 0 ? 0 : strtoll(end, NULL, 10) - from + 1},
    };
    return true;
}

static bool add_locks(Resources *resources, int fd)
{
    char line[256];
    bool known = true;

    snprintf(line, sizeof line, "/proc/self/fdinfo/%d", fd);
    FILE *info = fopen(line, "re");
    if (!info)
        return false;
    while (known && fgets(line, sizeof line, info))
        known = strncmp(line, "lock:", strlen("lock:")) != 0 || add_lock(resources, fd, line);
    fclose(info);
    return known;
}

static bool send_descriptor(Resources *resources, DIR *folder, const char *name)
{
    int fd = (int)strtol(name, NULL, 10);
    struct stat status;

    if (*name == '.' || fd == dirfd(folder) || fd == resources->connection)
        return true;
    if (resources->descriptor_count == MOST_DESCRIPTORS || fstat(fd, &status) < 0)
        return false;
    SnapshotItem item = {ITEM_DESCRIPTOR, .file = {status.st_dev, status.st_ino}};
    resources->descriptors[resources->descriptor_count++] =
        (Descriptor){fd, fcntl(fd, F_GETFD) & FD_CLOEXEC, item.file};
    return readlinkat(dirfd(folder), name, item.path, sizeof item.path - 1) > 0 &&
           add_locks(resources, fd) && snapshot_send(resources->connection, &item, sizeof item, fd);
}

static bool send_descriptors(Resources *resources)
{
    DIR *folder = opendir("/proc/self/fd");
    bool sent = folder != NULL;

    for (const struct dirent *entry; sent && (entry = readdir(folder));)
        sent = send_descriptor(resources, folder, entry->d_name);
    if (folder)
        closedir(folder);
    return sent;
}

static bool has_descriptor_for(const Resources *resources, HostFileId file)
{
    for (size_t i = 0; i < resources->descriptor_count; i++)
        if (host_file_equal(resources->descriptors[i].file, file))
            return true;
    return false;
}

/* A file with the mapping's contents at its offset; -1 if they cannot be read. */
static int copy_contents(const HostMapping *mapping)
{
    ssize_t size = (ssize_t)(mapping->end - mapping->start);
    int copy = size > SNAPSHOT_BYTES ? -1 : memfd_create("copy", MFD_CLOEXEC);

    if (copy < 0 || pwrite(copy, (void *)mapping->start, size, (off_t)mapping->offset) == size)
        return copy;
    close(copy);
    return -1;
}

/* True, to stop, if it cannot. A private mapping stays as it is, which will not do for a file that
 * the run has made: each try has its own of those. */
static bool send_mapping(const HostMapping *mapping, void *data)
{
    Resources *resources = data;
    SnapshotItem item = {ITEM_MAPPING, .file = {mapping->device, mapping->inode}};
    bool deleted = snapshot_path_is_deleted(mapping->path);

    if (!mapping->inode || !farm_guest_has((void *)mapping->start))
        return false;
    if (!mapping->shared)
        return !deleted && inodes_is_changed(mapping->path);
    if (resources->mapping_count == MOST_MAPPINGS)
        return true;
    resources->mappings[resources->mapping_count++] =
        (SharedMapping){(void *)mapping->start, mapping->end - mapping->start,
                        (off_t)mapping->offset, mapping->protection};
    item.writable = (mapping->protection & PROT_WRITE) || inodes_is_changed(mapping->path);
    memcpy(item.path, mapping->path, sizeof item.path);

    bool needs_copy = deleted && !has_descriptor_for(resources, item.file);
    int copy = needs_copy ? copy_contents(mapping) : -1;
    bool sent = (copy >= 0 || !needs_copy) &&
                snapshot_send(resources->connection, &item, sizeof item, copy);
    if (copy >= 0)
        close(copy);
    return !sent;
}

Resources *resources_send(int connection)
{
    Resources *resources = plugin_reserve(sizeof *resources);

    resources->connection = connection;
    if (getcwd(resources->folder, sizeof resources->folder) && send_descriptors(resources) &&
        !mappings_each(send_mapping, resources))
        return resources;
    resources_free(resources);
    return NULL;
}

void resources_free(Resources *resources)
{
    munmap(resources, sizeof *resources);
}

/* Zeros take the mappings' place. They must be readable: the image compares them with its tries'
 * code. */
void resources_drop(const Resources *resources)
{
    for (size_t i = 0; i < resources->descriptor_count; i++)
        close(resources->descriptors[i].number);
    for (const SharedMapping *at = resources->mappings;
         at < resources->mappings + resources->mapping_count; at++)
        if (mmap(at->start, at->size, PROT_READ, MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) ==
            MAP_FAILED)
            _exit(1);
}

int resources_step_aside(const Resources *resources, int socket)
{
    int highest = 0;

    for (size_t i = 0; i < resources->descriptor_count; i++)
        highest = GREATER(highest, resources->descriptors[i].number);
    int moved = fcntl(socket, F_DUPFD_CLOEXEC, highest + 1);
    close(socket);
    return moved;
}

static int receive_descriptor(int socket)
{
    int fd = -1;
    snapshot_receive(socket, &(char){0}, 1, &fd);
    return fd;
}

static bool place_descriptor(const Descriptor *descriptor, int fd)
{
    if (fd < 0 || (fd != descriptor->number && (dup2(fd, descriptor->number) < 0 || close(fd) < 0)))
        return false;
    return fcntl(descriptor->number, F_SETFD, descriptor->closes_on_exec ? FD_CLOEXEC : 0) == 0;
}

static bool place_mapping(const SharedMapping *mapping, int fd)
{
    return fd >= 0 &&
           mmap(mapping->start, mapping->size, mapping->protection, MAP_FIXED | MAP_SHARED, fd,
                mapping->offset) != MAP_FAILED &&
           close(fd) == 0;
}

static bool take_lock(const Lock *lock)
{
    if (lock->command)
        return fcntl(lock->fd, lock->command, &lock->range) == 0;
    return flock(lock->fd, (lock->range.l_type == F_WRLCK ? LOCK_EX : LOCK_SH) | LOCK_NB) == 0;
}

/* Locks come last, since closing any descriptor of a file drops some kinds. */
bool resources_receive(const Resources *resources, int socket)
{
    bool placed = true;

    for (size_t i = 0; placed && i < resources->descriptor_count; i++)
        placed = place_descriptor(&resources->descriptors[i], receive_descriptor(socket));
    for (size_t i = 0; placed && i < resources->mapping_count; i++)
        placed = place_mapping(&resources->mappings[i], receive_descriptor(socket));
    for (size_t i = 0; placed && i < resources->lock_count; i++)
        placed = take_lock(&resources->locks[i]);
    return placed && epolls_restore() && chdir(resources->folder) == 0;
}
