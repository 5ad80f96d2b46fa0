#include "workers/plugin/scout/descriptor_undo.h"

#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MOST_ENTRIES = 16384,
    LARGEST_FILE = 8 << 20,
    FIRST_SPARE = 512, /* Descriptors of our own are kept above those that most guests use. */
};

typedef enum {
    UNDO_OFFSET,
    UNDO_FILE,
    UNDO_PIPE,
    UNDO_COUNTER,
    UNDO_OPEN,
    UNDO_CLOSE,
} UndoKind;

typedef struct {
    UndoKind kind;
    int fd;
    uint64_t identity; /* Of what was saved, so that it is saved once for each mark. */
    int64_t number;    /* An offset, a size, a count, or a spare descriptor. */
    char *contents;
} Undo;

static Undo entries[MOST_ENTRIES];
static size_t count;
static size_t latest_mark;

/* NULL if there is no need. There is room. */
static Undo *add_once(UndoKind kind, int fd, uint64_t identity)
{
    for (size_t i = count; i-- > latest_mark && entries[i].kind != UNDO_CLOSE;)
        if (entries[i].kind == kind && entries[i].identity == identity)
            return NULL;
    entries[count] = (Undo){kind, fd, identity, 0, NULL};
    return &entries[count++];
}

/* A descriptor of the same file or pipe that reads and writes, for release(). Closing a second one
 * would drop the guest's locks, so FD itself is used if it will do. */
static int acquire(int fd)
{
    char path[32];

    if ((fcntl(fd, F_GETFL) & (O_ACCMODE | O_APPEND)) == O_RDWR)
        return fd;
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    return open(path, O_RDWR | O_NONBLOCK | O_CLOEXEC);
}

static void release(int own, int fd)
{
    if (own >= 0 && own != fd)
        close(own);
}

static bool save_file(int fd, const struct stat *status)
{
    if (status->st_size > LARGEST_FILE)
        return false;
    Undo *undo = add_once(UNDO_FILE, fd, status->st_ino);
    if (!undo)
        return true;
    int own = acquire(fd);
    undo->contents = plugin_allocate(status->st_size + 1);
    undo->number = pread(own, undo->contents, status->st_size, 0);
    release(own, fd);
    return undo->number >= 0;
}

static bool restore_file(const Undo *undo)
{
    int own = acquire(undo->fd);
    bool restored = undo->number >= 0 && ftruncate(own, undo->number) == 0 &&
                    pwrite(own, undo->contents, undo->number, 0) == undo->number;
    release(own, undo->fd);
    return restored;
}

/* Empties the pipe. Gives what it held, for free(). */
static char *drain_pipe(int own, int64_t *size)
{
    int waiting = 0;

    ioctl(own, FIONREAD, &waiting);
    char *contents = plugin_allocate(waiting + 1);
    *size = waiting > 0 ? read(own, contents, waiting) : 0;
    return contents;
}

static bool fill_pipe(int own, const Undo *undo)
{
    return undo->number <= 0 || write(own, undo->contents, undo->number) == undo->number;
}

static bool save_pipe(int fd, const struct stat *status)
{
    Undo *undo = add_once(UNDO_PIPE, fd, status->st_ino);
    if (!undo)
        return true;
    int own = acquire(fd);
    undo->contents = drain_pipe(own, &undo->number);
    bool saved = own >= 0 && fill_pipe(own, undo);
    release(own, fd);
    return saved;
}

static void restore_pipe(const Undo *undo)
{
    int own = acquire(undo->fd);

    free(drain_pipe(own, &(int64_t){0}));
    fill_pipe(own, undo);
    release(own, undo->fd);
}

/* A semaphore gives one at each read. */
static int64_t drain_counter(int fd)
{
    int64_t sum = 0;
    for (eventfd_t value = 0;
         poll(&(struct pollfd){fd, POLLIN, 0}, 1, 0) > 0 && eventfd_read(fd, &value) == 0;)
        sum += (int64_t)value;
    return sum;
}

static void fill_counter(const Undo *undo)
{
    if (undo->number)
        eventfd_write(undo->fd, undo->number);
}

static bool save_stream(int fd, const struct stat *status)
{
    if (S_ISFIFO(status->st_mode))
        return status->st_ino == board->status.output_inode || save_pipe(fd, status);
    if (status->st_mode & S_IFMT)
        return S_ISCHR(status->st_mode);
    Undo *undo = add_once(UNDO_COUNTER, fd, fd);
    if (undo) {
        undo->number = drain_counter(fd);
        fill_counter(undo);
    }
    return true;
}

static bool has_room(void)
{
    return count + 2 < MOST_ENTRIES;
}

bool descriptor_undo_prepare_stream(int fd)
{
    struct stat status;
    return has_room() && (fstat(fd, &status) < 0 || save_stream(fd, &status));
}

/* A pipe would not be closed while we kept a spare, and its reader would miss the end. */
static bool keep_spare(int fd)
{
    int spare = fcntl(fd, F_DUPFD_CLOEXEC, FIRST_SPARE);
    if (spare >= 0)
        entries[count++] = (Undo){UNDO_CLOSE, fd, fcntl(fd, F_GETFD), spare, NULL};
    return spare >= 0;
}

bool descriptor_undo_prepare(const GuestCall *call, CallEffect effect)
{
    int fd = (int)call->args[0];
    struct stat status;

    if (!has_room())
        return false;
    if (effect == EFFECT_OPENS)
        return !(call->args[2] & (O_CREAT | O_TRUNC));
    if (effect == EFFECT_CONTROLS)
        return call->args[1] != F_DUPFD && call->args[1] != F_DUPFD_CLOEXEC;
    if (fstat(fd, &status) < 0)
        return true;
    if (effect == EFFECT_CLOSES)
        return (S_ISREG(status.st_mode) || S_ISDIR(status.st_mode) || S_ISCHR(status.st_mode)) &&
               keep_spare(fd);
    if (!S_ISREG(status.st_mode) && !S_ISDIR(status.st_mode))
        return save_stream(fd, &status);
    Undo *offset = add_once(UNDO_OFFSET, fd, fd);
    if (offset)
        offset->number = lseek(fd, 0, SEEK_CUR);
    return effect == EFFECT_READS || save_file(fd, &status);
}

void descriptor_undo_opened(int fd)
{
    if (count < MOST_ENTRIES)
        entries[count++] = (Undo){UNDO_OPEN, fd, 0, 0, NULL};
}

size_t descriptor_undo_mark(void)
{
    return latest_mark = count;
}

static void apply(const Undo *undo)
{
    switch (undo->kind) {
    case UNDO_OFFSET:
        lseek(undo->fd, undo->number, SEEK_SET);
        break;
    case UNDO_FILE:
        restore_file(undo);
        break;
    case UNDO_PIPE:
        restore_pipe(undo);
        break;
    case UNDO_COUNTER:
        drain_counter(undo->fd);
        fill_counter(undo);
        break;
    case UNDO_OPEN:
        close(undo->fd);
        break;
    case UNDO_CLOSE:
        dup3((int)undo->number, undo->fd, undo->identity & FD_CLOEXEC ? O_CLOEXEC : 0);
    }
}

static void forget_last(void)
{
    Undo *undo = &entries[--count];

    if (undo->kind == UNDO_CLOSE)
        close((int)undo->number);
    free(undo->contents);
    undo->contents = NULL;
}

void descriptor_undo_to(size_t mark)
{
    for (latest_mark = mark; count > mark; forget_last())
        apply(&entries[count - 1]);
}

void descriptor_undo_clear(void)
{
    for (latest_mark = 0; count > 0;)
        forget_last();
}
