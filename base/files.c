#include "base/files.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/sendfile.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/units.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(FTS, fts_close)

void files_close(Fd *fd)
{
    int saved = errno;
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
    errno = saved;
}

bool files_make_folder(const char *path, GError **error)
{
    return g_mkdir_with_parents(path, 0755) == 0 || error_errno(error, "cannot make %s", path);
}

static FTS *walk(const char *path, int options)
{
    return fts_open((char *[]){(char *)path, NULL}, FTS_PHYSICAL | FTS_NOCHDIR | options, NULL);
}

/* By descriptor, since a test can leave a tree that is deeper than any path may be long. */
static bool remove_at(int parent, const char *name)
{
    if (unlinkat(parent, name, 0) == 0 || errno == ENOENT)
        return true;
    if (errno != EISDIR)
        return false;

    fchmodat(parent, name, 0700, 0);
    int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    DIR *folder = fd < 0 ? NULL : fdopendir(fd);
    if (!folder) {
        files_close(&fd);
        return false;
    }
    bool emptied = true;
    for (const struct dirent *entry; emptied && (entry = readdir(folder));)
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            emptied = remove_at(fd, entry->d_name);
    closedir(folder);
    return emptied && unlinkat(parent, name, AT_REMOVEDIR) == 0;
}

bool files_remove(const char *path, GError **error)
{
    return remove_at(AT_FDCWD, path) || error_errno(error, "cannot remove %s", path);
}

static bool copy_content(const FTSENT *entry, const char *to)
{
    const struct stat *status = entry->fts_statp;
    g_auto(Fd) in = open(entry->fts_path, O_RDONLY | O_CLOEXEC);
    if (in < 0)
        return false;
    g_auto(Fd) out = open(to, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, status->st_mode & 0777);
    if (out < 0)
        return false;

    ssize_t sent = 0;
    while ((sent = sendfile(out, in, NULL, 1 << 30)) > 0)
        continue;
    return sent == 0 && futimens(out, (struct timespec[]){status->st_atim, status->st_mtim}) == 0;
}

static bool copy_entry(const FTSENT *entry, const char *to, bool linked)
{
    switch (entry->fts_info) {
    case FTS_D:
        return g_mkdir_with_parents(to, (int)(entry->fts_statp->st_mode & 0777) | 0700) == 0;
    case FTS_F:
        unlink(to);
        return (linked &&
                linkat(AT_FDCWD, entry->fts_path, AT_FDCWD, to, AT_SYMLINK_FOLLOW) == 0) ||
               copy_content(entry, to);
    case FTS_SL:
    case FTS_SLNONE: {
        g_autofree char *target = g_file_read_link(entry->fts_path, NULL);
        unlink(to);
        return target && symlink(target, to) == 0;
    }
    case FTS_DNR:
    case FTS_ERR:
    case FTS_NS:
        errno = entry->fts_errno;
        return false;
    default:
        return true;
    }
}

static bool copy_tree(const char *from, const char *to, bool linked, GError **error)
{
    g_autofree char *top = g_canonicalize_filename(from, NULL);
    g_autoptr(FTS) tree = walk(top, FTS_COMFOLLOW);
    if (!tree)
        return error_errno(error, "cannot read %s", from);

    for (const FTSENT *entry; (entry = fts_read(tree));) {
        g_autofree char *target = g_strconcat(to, entry->fts_path + strlen(top), NULL);
        if (!copy_entry(entry, target, linked))
            return error_errno(error, "cannot copy %s to %s", entry->fts_path, target);
    }
    return true;
}

bool files_copy(const char *from, const char *to, GError **error)
{
    return copy_tree(from, to, false, error);
}

bool files_link(const char *from, const char *to, GError **error)
{
    return copy_tree(from, to, true, error);
}

char *files_read(const char *path, size_t limit, size_t *size, GError **error)
{
    g_auto(Fd) fd = open(path, O_RDONLY | O_CLOEXEC);
    g_autoptr(GString) text = g_string_new(NULL);
    char piece[16384];
    struct stat status = {0};
    ssize_t got = fd < 0 ? -1 : fstat(fd, &status);

    /* The stated size may be wrong: it is 0 for pipes and /proc, and one page for /sys. */
    bool too_large = (size_t)status.st_size > MAX(limit, sizeof piece);
    while (got >= 0 && !too_large && (got = read(fd, piece, sizeof piece)) > 0)
        too_large = g_string_append_len(text, piece, got)->len > limit;
    if (got < 0) {
        error_format_errno(error, "cannot read %s", path);
        return NULL;
    }
    if (too_large) {
        error_format(error, ERROR_USAGE, "%s is larger than the limit of %s", path,
                     units_size((int64_t)limit).text);
        return NULL;
    }
    if (size)
        *size = text->len;
    return g_string_free(g_steal_pointer(&text), FALSE);
}

bool files_write(const char *path, const void *data, size_t size, GError **error)
{
    g_autofree char *folder = g_path_get_dirname(path);
    g_autoptr(GError) cause = NULL;

    if (!files_make_folder(folder, error))
        return false;
    if (g_file_set_contents_full(path, data, (gssize)size, G_FILE_SET_CONTENTS_CONSISTENT, 0644,
                                 &cause))
        return true;
    return error_set(error, cause->code == G_FILE_ERROR_NOSPC ? ERROR_NO_SPACE : ERROR_FAILED,
                     "cannot write %s: %s", path, cause->message);
}

bool files_write_all(int fd, const void *data, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t wrote = TEMP_FAILURE_RETRY(write(fd, (const char *)data + done, size - done));
        if (wrote < 0)
            return false;
        done += (size_t)wrote;
    }
    return true;
}

bool files_write_sparse(int fd, const void *data, size_t size)
{
    static const char zeros[4096];

    for (size_t at = 0; at < size; at += sizeof zeros) {
        const char *page = (const char *)data + at;
        size_t length = MIN(sizeof zeros, size - at);
        if (memcmp(page, zeros, length) == 0 ? lseek(fd, (off_t)length, SEEK_CUR) < 0
                                             : !files_write_all(fd, page, length))
            return false;
    }
    return true;
}

static int by_name(const struct dirent **a, const struct dirent **b)
{
    return strcmp((*a)->d_name, (*b)->d_name);
}

GStrv files_list(const char *folder, GError **error)
{
    struct dirent **entries = NULL;
    int count = scandir(folder, &entries, NULL, by_name);
    if (count < 0) {
        error_format_errno(error, "cannot list %s", folder);
        return NULL;
    }
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    for (int i = 0; i < count; i++) {
        if (strcmp(entries[i]->d_name, ".") != 0 && strcmp(entries[i]->d_name, "..") != 0)
            g_strv_builder_add(names, entries[i]->d_name);
        free(entries[i]);
    }
    free(entries);
    return g_strv_builder_end(names);
}

int64_t files_disk_use(const char *path)
{
    g_autoptr(FTS) tree = walk(path, 0);
    int64_t bytes = 0;

    for (const FTSENT *entry; tree && (entry = fts_read(tree));) {
        if (entry->fts_info == FTS_D)
            bytes += entry->fts_statp->st_blocks * 512;
        else if (entry->fts_info == FTS_F)
            bytes += entry->fts_statp->st_blocks * 512 / MAX((int)entry->fts_statp->st_nlink, 1);
    }
    return bytes;
}

Micros files_age(const char *path)
{
    struct stat status;
    return stat(path, &status) < 0 ? INT64_MAX : ABS(clock_wall() - status.st_mtime * SECOND);
}

void files_remove_older(const char *folder, Micros age)
{
    g_auto(GStrv) names = files_list(folder, NULL);
    for (char **name = names; name && *name; name++) {
        g_autofree char *path = g_build_filename(folder, *name, NULL);
        g_autofree char *doomed = g_strconcat(path, ".old", NULL);
        /* Renamed first, so that nobody uses a folder which is half removed. */
        if (files_age(path) > age && rename(path, doomed) == 0)
            files_remove(doomed, NULL);
    }
}

bool files_is_within(const char *path, const char *folder)
{
    size_t length = strlen(folder);
    return strncmp(path, folder, length) == 0 &&
           (length == 1 || !path[length] || path[length] == '/');
}

Fd files_temporary(const char *folder, GError **error)
{
    g_autofree char *path = g_build_filename(folder, "temporary-XXXXXX", NULL);
    Fd fd = g_mkstemp_full(path, O_RDWR | O_CLOEXEC, 0600);
    if (fd < 0)
        error_errno(error, "cannot make a file in %s", folder);
    else
        unlink(path);
    return fd;
}
