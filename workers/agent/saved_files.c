#include "workers/agent/saved_files.h"

#include <sys/mman.h>
#include <sys/sendfile.h>

#include "images/data/qemu/process_log.h"
#include "workers/agent/channel.h"

enum {
    MOST_FILES = 256, /* Each takes a descriptor. */
    MOST_ENTRIES = 4096,
};

typedef struct {
    char *path;
    struct stat status;
    int contents; /* A file's; otherwise -1. */
    char *target; /* A link's. */
} SavedEntry;

struct SavedFiles {
    SavedEntry *entries; /* A folder before its contents. */
    size_t count;
    size_t file_count;
    const FileView *view;
    int64_t *room;
    bool whole;
};

void change_list_add(ChangeList *changes, SnapshotChange change)
{
    changes->all = array_grow(changes->all, changes->count, sizeof change);
    changes->all[changes->count++] = change;
}

void change_list_add_file(ChangeList *changes, HostFileId old, int fd)
{
    struct stat status;
    if (fstat(fd, &status) == 0)
        change_list_add(
            changes, (SnapshotChange){.old_file = old, .new_file = {status.st_dev, status.st_ino}});
}

void change_list_replace_file(ChangeList *changes, HostFileId stand_in, HostFileId file)
{
    for (size_t i = 0; i < changes->count; i++)
        if (host_file_equal(changes->all[i].new_file, stand_in))
            changes->all[i].new_file = file;
}

bool saved_files_copy(int from, int to, int64_t *room)
{
    off_t size = lseek(from, 0, SEEK_END);

    if (size < 0 || (lseek(to, 0, SEEK_END) < size && ftruncate(to, size) < 0))
        return false;
    for (off_t at = 0; (at = lseek(from, at, SEEK_DATA)) >= 0;) {
        off_t end = lseek(from, at, SEEK_HOLE);
        if ((room && (*room -= end - at) < 0) || lseek(to, at, SEEK_SET) < 0)
            return false;
        while (at < end)
            if (sendfile(to, from, &at, (size_t)(end - at)) <= 0)
                return false;
    }
    return errno == ENXIO;
}

/* FD only names the entry. */
static bool save_contents(SavedFiles *files, SavedEntry *entry, int fd)
{
    char target[PATH_MAX] = "";

    if (S_ISLNK(entry->status.st_mode)) {
        entry->target =
            formatted("%s", readlinkat(fd, "", target, sizeof target - 1) > 0 ? target : "");
        return *entry->target;
    }
    if (!S_ISREG(entry->status.st_mode))
        return S_ISDIR(entry->status.st_mode) || S_ISFIFO(entry->status.st_mode) ||
               S_ISSOCK(entry->status.st_mode);
    if (entry->status.st_nlink != 1 || files->file_count++ == MOST_FILES)
        return false;
    int from = view_open(files->view, entry->path, O_RDONLY);
    entry->contents = memfd_create("saved", MFD_CLOEXEC);
    bool copied = saved_files_copy(from, entry->contents, files->room);
    close(from);
    return copied;
}

static void save_entry(const char *path, bool is_new, void *data)
{
    SavedFiles *files = data;
    if (!is_new || !files->whole)
        return;
    SavedEntry entry = {formatted("%s", path), .contents = -1};
    int fd = view_open(files->view, path, O_PATH | O_NOFOLLOW);

    files->whole = fstat(fd, &entry.status) == 0 && save_contents(files, &entry, fd) &&
                   files->count < MOST_ENTRIES;
    files->entries = array_grow(files->entries, files->count, sizeof entry);
    files->entries[files->count++] = entry;
    close_once(&fd);
}

SavedFiles *saved_files_new(FileView *view, int64_t *room)
{
    SavedFiles *files = array_grow(NULL, 0, sizeof *files);

    *files = (SavedFiles){.view = view, .room = room, .whole = true};
    if (view_list(view, save_entry, files) && files->whole)
        return files;
    saved_files_free(files);
    return NULL;
}

void saved_files_free(SavedFiles *files)
{
    if (!files)
        return;
    for (SavedEntry *entry = files->entries; entry < files->entries + files->count; entry++) {
        close_once(&entry->contents);
        free(entry->path);
        free(entry->target);
    }
    free(files->entries);
    free(files);
}

static void change_pid(int32_t *pid, const ChangeList *changes)
{
    for (size_t i = 0; i < changes->count; i++)
        if (*pid && changes->all[i].old_pid == *pid) {
            *pid = changes->all[i].new_pid;
            return;
        }
}

/* The log is of the snapshot's processes, but the judge will look for the try's. */
static bool update_process_log(int fd, const ChangeList *changes)
{
    ProcessRecord record;

    for (off_t at = 0; pread(fd, &record, sizeof record, at) == sizeof record;
         at += (off_t)(sizeof record + record.size)) {
        change_pid(&record.pid, changes);
        for (int i = 0; i < PROCESS_ANCESTORS; i++)
            change_pid(&record.ancestors[i], changes);
        if (pwrite(fd, &record, sizeof record, at) < 0)
            return false;
    }
    return true;
}

static bool fill_file(const SavedEntry *entry, const FileView *view, const ChangeList *changes)
{
    int fd = view_open(view, entry->path, O_RDWR);
    bool filled =
        saved_files_copy(entry->contents, fd, NULL) &&
        (!view_is_note(view, entry->path, PROCESS_LOG_NAME) || update_process_log(fd, changes));
    close(fd);
    return filled;
}

static bool make_entry(const SavedEntry *entry, int parent, const char *name)
{
    mode_t mode = entry->status.st_mode;

    if (S_ISLNK(mode))
        return symlinkat(entry->target, parent, name) == 0;
    return (S_ISDIR(mode) ? mkdirat(parent, name, mode) : mknodat(parent, name, mode, 0)) == 0 &&
           fchmodat(parent, name, mode & ALLPERMS, 0) == 0;
}

int saved_files_open_parent(const char *path, const FileView *view, const char **name)
{
    const char *slash = strrchr(path, '/');
    char *above = formatted("%.*s", slash ? (int)(slash - path) : 0, path);
    int parent = view_open(view, above, O_PATH);

    *name = slash ? slash + 1 : ".";
    free(above);
    return parent;
}

static bool restore_entry(const SavedEntry *entry, const FileView *view, ChangeList *changes)
{
    const char *name = NULL;
    int parent = saved_files_open_parent(entry->path, view, &name);
    bool made =
        make_entry(entry, parent, name) && (entry->contents < 0 || fill_file(entry, view, changes));
    int fd = openat(parent, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);

    change_list_add_file(changes, (HostFileId){entry->status.st_dev, entry->status.st_ino}, fd);
    close(fd);
    close(parent);
    return made;
}

bool saved_files_restore(const SavedFiles *files, const FileView *view, ChangeList *changes)
{
    for (size_t i = 0; i < files->count; i++)
        if (!restore_entry(&files->entries[i], view, changes))
            return false;
    return true;
}
