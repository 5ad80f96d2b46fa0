#include "workers/agent/saved_descriptors.h"

#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "workers/agent/channel.h"
#include "workers/agent/proc.h"
#include "workers/agent/saved_sockets.h"

enum {
    MOST_ITEMS = 8192
};

typedef enum {
    SOURCE_OUTPUT,
    SOURCE_PATH,
    SOURCE_MEMORY, /* A file with no name. */
    SOURCE_PIPE,
    SOURCE_COUNTER, /* An eventfd. */
    SOURCE_EPOLL,   /* Made empty: the try fills it. */
    SOURCE_SOCKET,
} SourceKind;

typedef struct Saved {
    SnapshotItemKind kind;
    HostFileId file;
    char *path;
    bool writable;
    int fd; /* The run's until it is saved, and later a try's. Otherwise -1. */

    SourceKind source;
    int flags;
    int64_t offset;
    int pipe_size;
    eventfd_t count;
    int socket;               /* An index. */
    const struct Saved *twin; /* An earlier one that shares its offset and flags. */
    struct Saved *owner;      /* The first of the same pipe or memory, which has the next two. */
    int contents;
    int ends[2]; /* Of a try's pipe; or its memory, in the first. */
} Saved;

struct SavedDescriptors {
    Saved *all;
    size_t count;
    SavedSockets *sockets;
};

// NOLINTBEGIN(bugprone-macro-parentheses)
#define each_saved(item, saved)                                                                    \
    for (Saved *item = (saved)->all; item < (saved)->all + (saved)->count; item++)
// NOLINTEND(bugprone-macro-parentheses)

SavedDescriptors *saved_descriptors_new(void)
{
    SavedDescriptors *saved = array_grow(NULL, 0, sizeof *saved);
    *saved = (SavedDescriptors){.sockets = saved_sockets_new()};
    return saved;
}

void saved_descriptors_close(SavedDescriptors *saved)
{
    saved_sockets_close(saved->sockets);
    each_saved (item, saved) {
        close_once(&item->fd);
        close_once(&item->ends[0]);
        close_once(&item->ends[1]);
    }
}

void saved_descriptors_free(SavedDescriptors *saved)
{
    saved_descriptors_close(saved);
    each_saved (item, saved) {
        close_once(&item->contents);
        free(item->path);
    }
    saved_sockets_free(saved->sockets);
    free(saved->all);
    free(saved);
}

void saved_descriptors_add(SavedDescriptors *saved, const SnapshotItem *item, int fd)
{
    if (saved->count == MOST_ITEMS) {
        close_once(&fd);
        return;
    }
    saved->all = array_grow(saved->all, saved->count, sizeof(Saved));
    saved->all[saved->count++] =
        (Saved){item->kind,      item->file, formatted("%.*s", PATH_MAX - 1, item->path),
                item->writable,  fd,         .contents = -1,
                .ends = {-1, -1}};
}

size_t saved_descriptors_count(const SavedDescriptors *saved)
{
    return saved->count;
}

int saved_descriptors_get(const SavedDescriptors *saved, size_t index)
{
    return saved->all[index].fd;
}

/* The same file or pipe, with an offset and flags of its own. */
static int reopen(int fd, int flags)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    return open(path, flags | O_NONBLOCK | O_CLOEXEC);
}

/* Descriptors that came from one open() share their flags, so a change to one shows in the other.
 */
static bool are_twins(const Saved *a, const Saved *b)
{
    if (a->kind != ITEM_DESCRIPTOR || b->kind != ITEM_DESCRIPTOR ||
        !host_file_equal(a->file, b->file) || a->flags != b->flags)
        return false;
    fcntl(a->fd, F_SETFL, a->flags ^ O_NONBLOCK);
    bool followed = fcntl(b->fd, F_GETFL) != b->flags;
    fcntl(a->fd, F_SETFL, a->flags);
    return followed;
}

static bool save_memory(Saved *item, int64_t *room)
{
    Saved *owner = item->owner;

    item->source = SOURCE_MEMORY;
    if (owner->contents < 0)
        owner->contents = memfd_create("saved", MFD_CLOEXEC);
    if (item->fd < 0 ||
        (item->kind == ITEM_DESCRIPTOR && owner != item && owner->kind == ITEM_DESCRIPTOR))
        return owner->contents >= 0;
    int from = reopen(item->fd, O_RDONLY);
    bool copied = saved_files_copy(from, owner->contents, room);
    close_once(&from);
    return copied;
}

/* What it holds is copied into another pipe, which leaves the first as it was. */
static bool save_pipe(Saved *item, int64_t *room)
{
    int waiting = 0, ends[2];

    item->source = SOURCE_PIPE;
    item->pipe_size = fcntl(item->fd, F_GETPIPE_SZ);
    if (ioctl(item->fd, FIONREAD, &waiting) < 0 || item->owner != item || waiting == 0)
        return item->pipe_size > 0;
    if ((*room -= item->pipe_size) < 0 || pipe2(ends, O_CLOEXEC) < 0)
        return false;
    /* Closing a second reader could wake an epoll of the run's. */
    int reader = (item->flags & O_ACCMODE) == O_RDONLY ? dup(item->fd) : reopen(item->fd, O_RDONLY);
    item->contents = ends[0];
    fcntl(ends[1], F_SETPIPE_SZ, item->pipe_size);
    bool copied = tee(reader, ends[1], (size_t)waiting, SPLICE_F_NONBLOCK) == waiting;
    close_once(&reader);
    close(ends[1]);
    return copied;
}

static bool save_counter(Saved *item)
{
    ProcText info = proc_read("self/fdinfo/%d", item->fd);

    item->source = SOURCE_COUNTER;
    item->count = proc_field(&info, "eventfd-count:", 16);
    return strstr(info.text, "eventfd-count:") != NULL;
}

static bool is_readable(int fd)
{
    struct pollfd watch = {fd, POLLIN, 0};
    return poll(&watch, 1, 0) != 0;
}

static bool save_descriptor(Saved *item, SavedSockets *sockets, const struct stat *output,
                            int64_t *room)
{
    struct stat status;

    if (fstat(item->fd, &status) < 0)
        return false;
    if (status.st_dev == output->st_dev && status.st_ino == output->st_ino)
        return true;
    if (strcmp(item->path, "anon_inode:[eventfd]") == 0)
        return save_counter(item);
    if (strcmp(item->path, SNAPSHOT_EPOLL) == 0) {
        item->source = SOURCE_EPOLL;
        return true;
    }
    if (S_ISSOCK(status.st_mode) && !(item->flags & O_PATH)) {
        item->source = SOURCE_SOCKET;
        return (item->socket = saved_sockets_add(sockets, item->fd)) >= 0;
    }
    if (S_ISFIFO(status.st_mode) && *item->path != '/')
        return save_pipe(item, room);
    item->offset = lseek(item->fd, 0, SEEK_CUR);
    if (snapshot_path_is_deleted(item->path))
        return S_ISREG(status.st_mode) && save_memory(item, room);
    item->source = SOURCE_PATH;
    return *item->path == '/' && strncmp(item->path, "/proc/", strlen("/proc/")) != 0 &&
           !(S_ISFIFO(status.st_mode) && is_readable(item->fd));
}

static bool save_mapping(Saved *item, int64_t *room)
{
    item->flags = item->writable ? O_RDWR : O_RDONLY;
    item->source = SOURCE_PATH;
    return !snapshot_path_is_deleted(item->path) || save_memory(item, room);
}

static void find_relatives(const SavedDescriptors *saved, Saved *item)
{
    item->owner = item;
    item->flags = fcntl(item->fd, F_GETFL);
    for (Saved *earlier = item; earlier-- > saved->all;) {
        if (host_file_equal(earlier->file, item->file))
            item->owner = earlier;
        if (!item->twin && are_twins(earlier, item))
            item->twin = earlier;
    }
}

bool saved_descriptors_save(SavedDescriptors *saved, int output, int64_t *room)
{
    struct stat pipe;
    bool whole = fstat(output, &pipe) == 0 && saved->count < MOST_ITEMS;

    each_saved (item, saved) {
        find_relatives(saved, item);
        if (whole && !item->twin)
            whole = item->kind == ITEM_MAPPING ? save_mapping(item, room)
                                               : save_descriptor(item, saved->sockets, &pipe, room);
    }
    saved_descriptors_close(saved);
    return whole && saved_sockets_pair(saved->sockets);
}

static bool make_pipe(Saved *item)
{
    if (pipe2(item->ends, O_CLOEXEC) < 0 || fcntl(item->ends[1], F_SETPIPE_SZ, item->pipe_size) < 0)
        return false;
    return item->contents < 0 ||
           tee(item->contents, item->ends[1], (size_t)item->pipe_size, SPLICE_F_NONBLOCK) > 0;
}

static bool make_memory(Saved *item)
{
    item->ends[0] = memfd_create("shared", MFD_CLOEXEC);
    return saved_files_copy(item->contents, item->ends[0], NULL);
}

static int open_counter(const Saved *item)
{
    int fd = eventfd(0, EFD_CLOEXEC);
    if (item->count && eventfd_write(fd, item->count) < 0)
        close_once(&fd);
    return fd;
}

static int open_path(const Saved *item, const FileView *view)
{
    int flags = item->flags & O_PATH ? O_PATH : (item->flags & O_ACCMODE) | O_NONBLOCK;
    return view_open(view, item->path, flags);
}

static int open_source(Saved *item, const SavedSockets *sockets, const FileView *view, int output)
{
    switch (item->source) {
    case SOURCE_OUTPUT:
        return dup(output);
    case SOURCE_PATH:
        return open_path(item, view);
    case SOURCE_COUNTER:
        return open_counter(item);
    case SOURCE_EPOLL:
        return epoll_create1(EPOLL_CLOEXEC);
    case SOURCE_SOCKET:
        return dup(saved_sockets_get(sockets, item->socket));
    default:
        if (item->owner == item &&
            !(item->source == SOURCE_PIPE ? make_pipe(item) : make_memory(item)))
            return -1;
        return reopen(item->owner->ends[0], item->flags & O_ACCMODE);
    }
}

bool saved_descriptors_open(SavedDescriptors *saved, const FileView *view, int output,
                            ChangeList *changes)
{
    if (!saved_sockets_open(saved->sockets, view, changes))
        return false;
    each_saved (item, saved) {
        item->fd =
            item->twin ? dup(item->twin->fd) : open_source(item, saved->sockets, view, output);
        if (item->fd < 0)
            return false;
        if (item->twin)
            continue;
        fcntl(item->fd, F_SETFL, item->flags);
        if (item->offset > 0)
            lseek(item->fd, item->offset, SEEK_SET);
        if (item->owner == item && item->source != SOURCE_PATH)
            change_list_add_file(changes, item->file, item->fd);
    }
    return true;
}
