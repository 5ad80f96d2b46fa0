#include "triage/input/inputs.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/archive.h"
#include "base/error.h"
#include "base/files.h"
#include "base/units.h"
#include "triage/core/core.h"

enum {
    HEAD_SIZE = 4096,
    PIECE_SIZE = 64 * 1024,
    DEEPEST_ARCHIVE = 4,
    DEEPEST_FOLDER = 256,
    MOST_FILES = 1000000,
};

struct Input {
    const char *name;
    const char *path; /* NULL unless it is a regular file, as it stands. */
    int fd;
    ArchiveReader *archive; /* Read in place of `fd`, if set. */
    Cancel *cancel;
    Micros time;
    int64_t size; /* Of a regular file; otherwise, what has been read so far. */
    Fd spool;     /* A copy of what came from a pipe or an archive. */
    char spool_path[48];
    size_t head_size;
    char head[HEAD_SIZE];
};

typedef struct {
    InputVisitor visit;
    void *data;
    Cancel *cancel;
    int files;
} Walk;

static ssize_t read_some(Input *input, char *buffer, size_t size, GError **error)
{
    if (cancel_is_set(input->cancel))
        return error_cancelled(error) - 1;
    if (input->head_size == HEAD_SIZE && input->size > INPUT_MOST_GIB * GIB)
        return error_fail(error, "%s is larger than %d GiB", input->name, INPUT_MOST_GIB) - 1;
    ssize_t got = input->archive ? archive_reader_read(input->archive, buffer, size, error)
                                 : TEMP_FAILURE_RETRY(read(input->fd, buffer, size));
    if (got < 0 && !input->archive)
        error_format_errno(error, "cannot read %s", input->name);
    input->size += input->path ? 0 : got;
    return got;
}

static bool read_head(Input *input, GError **error)
{
    ssize_t got = 1;
    while (got > 0 && input->head_size < HEAD_SIZE) {
        got = read_some(input, input->head + input->head_size, HEAD_SIZE - input->head_size, error);
        input->head_size += MAX(got, 0);
    }
    return got >= 0;
}

static bool has_magic(const Input *input, size_t offset, const char *magic)
{
    return input->head_size >= offset + strlen(magic) &&
           !memcmp(input->head + offset, magic, strlen(magic));
}

static bool is_archive(const Input *input)
{
    static const char *const magics[] = {"\x1f\x8b\x08", "PK\x03\x04", "PK\x05\x06", "\xfd\x37zXZ",
                                         "\x28\xb5\x2f\xfd"};
    for (size_t i = 0; i < G_N_ELEMENTS(magics); i++)
        if (has_magic(input, 0, magics[i]))
            return true;
    return (has_magic(input, 0, "BZh") && has_magic(input, 4, "1AY&SY")) ||
           (has_magic(input, 257, "ustar") && memchr(input->head, '\0', 257));
}

const char *input_name(const Input *input)
{
    return input->name;
}

InputKind input_kind(const Input *input)
{
    if (core_recognise(input->head, input->head_size, &(Arch){ARCH_COUNT}))
        return INPUT_CORE;
    return has_magic(input, 0, "\177ELF") ? INPUT_PROGRAM : INPUT_TEXT;
}

Arch input_arch(const Input *input)
{
    Arch arch = ARCH_COUNT;
    core_recognise(input->head, input->head_size, &arch);
    return arch;
}

const char *input_head(const Input *input, size_t *size)
{
    *size = input->head_size;
    return input->head;
}

Micros input_time(const Input *input)
{
    return input->time;
}

bool input_scan(Input *input, const LogFormats *formats, Evidence *evidence, GByteArray *tail,
                GError **error)
{
    g_autofree char *piece = g_malloc(PIECE_SIZE);
    LogScan *scan = log_scan_new(formats, evidence);
    log_scan_feed(scan, input->head, input->head_size);
    g_byte_array_append(tail, (const guint8 *)input->head, (guint)input->head_size);
    ssize_t got = 0;
    while (input->head_size == HEAD_SIZE &&
           (got = read_some(input, piece, PIECE_SIZE, error)) > 0) {
        log_scan_feed(scan, piece, got);
        if (tail->len + got > 2 * INPUT_TAIL)
            g_byte_array_remove_range(tail, 0, tail->len - INPUT_TAIL);
        g_byte_array_append(tail, (const guint8 *)piece, (guint)got);
    }
    log_scan_finish(scan);
    return got == 0;
}

/* With holes, since a core is mostly zeros. */
static bool spool(Input *input, int fd, GError **error)
{
    g_autofree char *piece = g_malloc(PIECE_SIZE);
    ssize_t got = (ssize_t)input->head_size;
    off_t size = 0;
    for (const char *from = input->head; got > 0; from = piece) {
        size += got;
        if (!files_write_sparse(fd, from, got))
            break;
        got = input->head_size == HEAD_SIZE ? read_some(input, piece, PIECE_SIZE, error) : 0;
    }
    return got >= 0 && ((got == 0 && ftruncate(fd, size) == 0) ||
                        error_errno(error, "cannot unpack %s in %s", input->name, g_get_tmp_dir()));
}

const char *input_file(Input *input, GError **error)
{
    if (input->path)
        return input->path;
    int fd = input->spool = files_temporary(g_get_tmp_dir(), error);
    if (fd < 0 || !spool(input, fd, error))
        return NULL;
    /* By process id, since the unwinder is another process. */
    g_snprintf(input->spool_path, sizeof input->spool_path, "/proc/%d/fd/%d", getpid(), fd);
    lseek(fd, (off_t)input->head_size, SEEK_SET);
    input->fd = fd;
    input->archive = NULL;
    return input->path = input->spool_path;
}

static bool report(Walk *walk, const char *name, const GError *problem, GError **error)
{
    if (error_is(problem, ERROR_CANCELLED))
        return error_cancelled(error);
    return walk->visit(name, NULL, problem, walk->data, error);
}

static bool walk_input(Walk *walk, Input *input, int depth, GError **error);

static bool walk_archive(Walk *walk, Input *outer, int depth, GError **error)
{
    g_autoptr(GError) problem = NULL;
    if (depth == DEEPEST_ARCHIVE) {
        error_format(&problem, ERROR_FAILED, "%s: archives nest over %d deep", outer->name,
                     DEEPEST_ARCHIVE);
        return report(walk, outer->name, problem, error);
    }
    const char *path = input_file(outer, &problem), *member = NULL;
    g_autoptr(ArchiveReader) archive = path ? archive_reader_open(path, &problem) : NULL;
    while (archive && archive_reader_next(archive, &member, &problem) && member) {
        g_autofree char *name = g_build_filename(outer->name, member, NULL);
        Input input = {
            .name = name, .archive = archive, .cancel = walk->cancel, .time = outer->time};
        if (!walk_input(walk, &input, depth + 1, error))
            return false;
        if (!*member)
            break;
    }
    return !problem || report(walk, outer->name, problem, error);
}

/* What macOS leaves beside files, in folders and archives. */
static bool is_macos_metadata(const Input *input)
{
    return input->head_size >= 8 && (!memcmp(input->head, "\0\5\26\7\0\2\0\0", 8) ||
                                     !memcmp(input->head, "\0\0\0\1Bud1", 8));
}

static bool walk_input(Walk *walk, Input *input, int depth, GError **error)
{
    g_autoptr(GError) problem = NULL;
    if (++walk->files > MOST_FILES)
        return error_usage(error, "%s is past the limit of %s files at a time", input->name,
                           units_count(MOST_FILES).text);
    input->spool = -1;
    if (!read_head(input, &problem))
        return report(walk, input->name, problem, error);
    if (is_macos_metadata(input))
        return true;
    bool ok = is_archive(input) ? walk_archive(walk, input, depth, error)
                                : walk->visit(input->name, input, NULL, walk->data, error);
    files_close(&input->spool);
    return ok;
}

static bool walk_file(Walk *walk, const char *path, GError **error)
{
    bool is_stdin = g_str_equal(path, "-");
    g_auto(Fd) fd = is_stdin ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    struct stat status;
    if (fd < 0 || fstat(fd, &status) < 0) {
        g_autoptr(GError) problem = NULL;
        error_format_errno(&problem, "cannot open %s", path);
        return report(walk, path, problem, error);
    }
    bool is_regular = S_ISREG(status.st_mode);
    Input input = {
        .name = path,
        .path = is_regular && !is_stdin ? path : NULL,
        .fd = fd,
        .size = is_regular ? status.st_size : 0,
        .cancel = walk->cancel,
        .time = is_regular ? status.st_mtime * SECOND : clock_wall(),
    };
    return walk_input(walk, &input, 0, error);
}

/* Follows links to files but not to folders, which could lead round in a circle. */
static bool walk_folder(Walk *walk, const char *folder, int depth, GError **error)
{
    g_autoptr(GError) problem = NULL;
    g_auto(GStrv) names = depth < DEEPEST_FOLDER ? files_list(folder, &problem) : NULL;
    if (!names) {
        if (!problem)
            error_format(&problem, ERROR_FAILED, "%s: folders nest over %d deep", folder,
                         DEEPEST_FOLDER);
        return report(walk, folder, problem, error);
    }
    for (char **name = names; *name; name++) {
        g_autofree char *path = g_build_filename(folder, *name, NULL);
        bool ok = true;
        if (g_file_test(path, G_FILE_TEST_IS_REGULAR))
            ok = walk_file(walk, path, error);
        else if (g_file_test(path, G_FILE_TEST_IS_DIR) &&
                 !g_file_test(path, G_FILE_TEST_IS_SYMLINK) && !g_str_equal(*name, ".git") &&
                 !g_str_equal(*name, ".farm"))
            ok = walk_folder(walk, path, depth + 1, error);
        if (!ok)
            return false;
    }
    return true;
}

bool inputs_walk(const char *const *paths, InputVisitor visit, void *data, Cancel *cancel,
                 GError **error)
{
    for (const char *const *path = paths; *path; path++)
        if (!g_str_equal(*path, "-") && access(*path, F_OK) < 0)
            return error_usage(error, "cannot open %s: %s", *path, g_strerror(errno));

    Walk walk = {visit, data, cancel, 0};
    for (const char *const *path = paths; *path; path++) {
        bool is_folder = !g_str_equal(*path, "-") && g_file_test(*path, G_FILE_TEST_IS_DIR);
        if (!(is_folder ? walk_folder(&walk, *path, 0, error) : walk_file(&walk, *path, error)))
            return false;
    }
    return true;
}
