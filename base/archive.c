#include "base/archive.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <fcntl.h>
#include <locale.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "base/lazy.h"
#include "base/units.h"

// clang-format off
#define ARCHIVE_FUNCTIONS(X)                                                                       \
    X(archive_errno) X(archive_error_string) X(archive_format) X(archive_free)                     \
    X(archive_entry_filetype) X(archive_entry_hardlink) X(archive_entry_pathname)                  \
    X(archive_entry_copy_hardlink) X(archive_entry_copy_pathname) X(archive_entry_perm)            \
    X(archive_entry_set_perm) X(archive_entry_set_uid) X(archive_entry_set_gid)                    \
    X(archive_read_new) X(archive_read_support_filter_all) X(archive_read_support_format_tar)      \
    X(archive_read_support_format_zip) X(archive_read_support_format_cpio)                         \
    X(archive_read_support_format_raw) X(archive_read_support_format_empty)                        \
    X(archive_read_open_filename) X(archive_read_next_header) X(archive_read_data)                 \
    X(archive_read_extract2) X(archive_read_disk_new) X(archive_read_disk_open)                    \
    X(archive_read_disk_descend) X(archive_read_disk_set_behavior) X(archive_write_disk_new)       \
    X(archive_write_disk_set_options) X(archive_write_new) X(archive_write_set_format_by_name)     \
    X(archive_write_add_filter_by_name) X(archive_write_open_filename) X(archive_write_header)     \
    X(archive_write_data) X(archive_write_close) X(archive_entry_size)
// clang-format on
LAZY_LIBRARY(lib, "libarchive.so.13", ARCHIVE_FUNCTIONS)

enum {
    PIECE = 65536
};

static const int64_t most_unpacked = 256 * GIB;

typedef struct archive Archive;
typedef struct archive_entry ArchiveEntry;

static void release(Archive *archive)
{
    lib.archive_free(archive);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Archive, release)

/* libarchive converts names to and from the thread's locale. Ours are always UTF-8. */
typedef locale_t Utf8Scope;

static Utf8Scope utf8_enter(void)
{
    return uselocale(newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL));
}

static void utf8_leave(const Utf8Scope *before)
{
    locale_t ours = uselocale(*before);
    if (ours != *before)
        freelocale(ours);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Utf8Scope, utf8_leave)

static bool fail(Archive *archive, const char *verb, const char *path, GError **error)
{
    const char *cause = lib.archive_error_string(archive);
    int number = lib.archive_errno(archive);
    ErrorCode code = number == ENOSPC   ? ERROR_NO_SPACE
                     : number == ENOENT ? ERROR_NOT_FOUND
                                        : ERROR_FAILED;
    return error_set(error, code, "cannot %s %s: %s", verb, path, cause ? cause : "it is damaged");
}

/* With RAW, a file that is no archive is read as one of a single file. */
static Archive *open_to_read(const char *path, bool raw, GError **error)
{
    if (!lib_load(error))
        return NULL;
    g_autoptr(Archive) archive = lib.archive_read_new();
    lib.archive_read_support_filter_all(archive);
    lib.archive_read_support_format_tar(archive);
    lib.archive_read_support_format_zip(archive);
    lib.archive_read_support_format_cpio(archive);
    if (raw) {
        lib.archive_read_support_format_raw(archive);
        lib.archive_read_support_format_empty(archive);
    }
    if (lib.archive_read_open_filename(archive, path, PIECE) >= ARCHIVE_WARN)
        return g_steal_pointer(&archive);
    fail(archive, "read", path, error);
    return NULL;
}

/* Puts ROOT before ENTRY's paths, and makes it something that its owner can read and remove. */
static void rebase_entry(ArchiveEntry *entry, const char *root)
{
    g_autofree char *name = g_build_filename(root, lib.archive_entry_pathname(entry), NULL);
    lib.archive_entry_copy_pathname(entry, name);
    if (lib.archive_entry_hardlink(entry)) {
        g_autofree char *other = g_build_filename(root, lib.archive_entry_hardlink(entry), NULL);
        lib.archive_entry_copy_hardlink(entry, other);
    }
    mode_t owner = lib.archive_entry_filetype(entry) == AE_IFDIR ? 0700 : 0400;
    lib.archive_entry_set_perm(entry, (lib.archive_entry_perm(entry) & 0755) | owner);
}

static bool is_wanted(ArchiveEntry *entry)
{
    mode_t type = lib.archive_entry_filetype(entry);
    return type == AE_IFREG || type == AE_IFDIR || type == AE_IFLNK ||
           lib.archive_entry_hardlink(entry);
}

bool archive_unpack(const char *path, const char *folder, GError **error)
{
    G_GNUC_UNUSED g_auto(Utf8Scope) scope = utf8_enter();
    g_autoptr(Archive) archive = open_to_read(path, false, error);
    if (!archive || !files_make_folder(folder, error))
        return false;
    g_autofree char *root = realpath(folder, NULL); /* No link is followed from here on. */
    if (!root)
        return error_errno(error, "cannot use %s", folder);

    g_autoptr(Archive) disk = lib.archive_write_disk_new();
    lib.archive_write_disk_set_options(disk, ARCHIVE_EXTRACT_PERM | ARCHIVE_EXTRACT_TIME |
                                                 ARCHIVE_EXTRACT_SECURE_SYMLINKS |
                                                 ARCHIVE_EXTRACT_SECURE_NODOTDOT);
    ArchiveEntry *entry = NULL;
    int64_t room = most_unpacked;
    for (int status; (status = lib.archive_read_next_header(archive, &entry)) != ARCHIVE_EOF;) {
        if (status < ARCHIVE_WARN || !lib.archive_entry_pathname(entry))
            return fail(archive, "read", path, error);
        if (!is_wanted(entry))
            continue;
        if ((room -= lib.archive_entry_size(entry)) < 0)
            return error_usage(error, "%s unpacks to more than the limit of %s, at %s", path,
                               units_size(most_unpacked).text, lib.archive_entry_pathname(entry));
        rebase_entry(entry, root);
        if (lib.archive_read_extract2(archive, entry, disk) != ARCHIVE_OK)
            return fail(archive, "unpack", path, error);
    }
    return lib.archive_write_close(disk) == ARCHIVE_OK || fail(disk, "unpack", path, error);
}

static Archive *open_to_write(const char *path, GError **error)
{
    static const struct {
        const char *ending, *format, *filter;
    } kinds[] = {{".tar", "paxr", NULL},    {".tar.gz", "paxr", "gzip"},  {".tgz", "paxr", "gzip"},
                 {".tar.xz", "paxr", "xz"}, {".tar.zst", "paxr", "zstd"}, {".zip", "zip", NULL},
                 {".cpio", "newc", NULL}};

    g_autofree char *name = g_ascii_strdown(path, -1);
    for (size_t i = 0; i < G_N_ELEMENTS(kinds); i++) {
        if (!g_str_has_suffix(name, kinds[i].ending))
            continue;
        g_autoptr(Archive) archive = lib.archive_write_new();
        lib.archive_write_set_format_by_name(archive, kinds[i].format);
        if (kinds[i].filter)
            lib.archive_write_add_filter_by_name(archive, kinds[i].filter);
        if (lib.archive_write_open_filename(archive, path) == ARCHIVE_OK)
            return g_steal_pointer(&archive);
        fail(archive, "write", path, error);
        return NULL;
    }
    error_usage(error, "%s must end in .tar, .tar.gz, .tar.xz, .tar.zst or .zip", path);
    return NULL;
}

static bool pack_entry(Archive *disk, ArchiveEntry *entry, Archive *archive, const char *path,
                       GError **error)
{
    lib.archive_entry_set_uid(entry, 0);
    lib.archive_entry_set_gid(entry, 0);
    if (lib.archive_write_header(archive, entry) < ARCHIVE_WARN)
        return fail(archive, "write", path, error);

    char piece[PIECE];
    ssize_t got = 0;
    while (lib.archive_entry_filetype(entry) == AE_IFREG &&
           (got = lib.archive_read_data(disk, piece, sizeof piece)) > 0)
        if (lib.archive_write_data(archive, piece, (size_t)got) < 0)
            return fail(archive, "write", path, error);
    return got == 0 || fail(disk, "read", lib.archive_entry_pathname(entry), error);
}

static bool pack_tree(const char *root, const char *const *skip, Archive *archive, const char *path,
                      GError **error)
{
    g_autoptr(Archive) disk = lib.archive_read_disk_new();
    lib.archive_read_disk_set_behavior(disk, ARCHIVE_READDISK_NO_XATTR | ARCHIVE_READDISK_NO_ACL |
                                                 ARCHIVE_READDISK_NO_FFLAGS |
                                                 ARCHIVE_READDISK_NO_SPARSE);
    if (lib.archive_read_disk_open(disk, root) != ARCHIVE_OK)
        return fail(disk, "read", root, error);

    g_autoptr(GString) name = g_string_new(NULL);
    ArchiveEntry *entry = NULL;
    for (int status; (status = lib.archive_read_next_header(disk, &entry)) != ARCHIVE_EOF;) {
        if (status != ARCHIVE_OK)
            return fail(disk, "read", root, error);
        g_string_assign(name, lib.archive_entry_pathname(entry) + strlen(root));
        if (name->len && skip && g_strv_contains(skip, strrchr(name->str, '/') + 1))
            continue;
        lib.archive_read_disk_descend(disk);
        if (!name->len || !is_wanted(entry))
            continue;
        lib.archive_entry_copy_pathname(entry, name->str + 1);
        if (!pack_entry(disk, entry, archive, path, error))
            return false;
    }
    return lib.archive_write_close(archive) == ARCHIVE_OK || fail(archive, "write", path, error);
}

bool archive_pack(const char *folder, const char *const *skip, const char *path, GError **error)
{
    G_GNUC_UNUSED g_auto(Utf8Scope) scope = utf8_enter();
    g_autofree char *root = realpath(folder, NULL);
    if (!root)
        return error_errno(error, "cannot read %s", folder);
    g_autoptr(Archive) archive = lib_load(error) ? open_to_write(path, error) : NULL;
    if (!archive)
        return false;
    if (pack_tree(root, skip, archive, path, error))
        return true;
    unlink(path);
    return false;
}

struct ArchiveReader {
    Archive *archive;
    char *path;
};

ArchiveReader *archive_reader_open(const char *path, GError **error)
{
    Archive *archive = open_to_read(path, true, error);
    return archive ? g_memdup2(&(ArchiveReader){archive, g_strdup(path)}, sizeof(ArchiveReader))
                   : NULL;
}

void archive_reader_free(ArchiveReader *reader)
{
    release(reader->archive);
    g_free(reader->path);
    g_free(reader);
}

bool archive_reader_next(ArchiveReader *reader, const char **name, GError **error)
{
    G_GNUC_UNUSED g_auto(Utf8Scope) scope = utf8_enter();
    ArchiveEntry *entry = NULL;
    *name = NULL;
    while (!*name) {
        int status = lib.archive_read_next_header(reader->archive, &entry);
        if (status == ARCHIVE_EOF)
            break;
        if (status < ARCHIVE_WARN)
            return fail(reader->archive, "read", reader->path, error);
        if (lib.archive_format(reader->archive) == ARCHIVE_FORMAT_RAW)
            *name = "";
        else if (lib.archive_entry_filetype(entry) == AE_IFREG)
            *name = lib.archive_entry_pathname(entry) ?: "unnamed";
    }
    return true;
}

ssize_t archive_reader_read(ArchiveReader *reader, void *buffer, size_t size, GError **error)
{
    ssize_t got = lib.archive_read_data(reader->archive, buffer, size);
    if (got >= 0)
        return got;
    fail(reader->archive, "read", reader->path, error);
    return -1;
}
