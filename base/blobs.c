#include "base/blobs.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>
#include <zstd.h>

#include "base/error.h"
#include "base/files.h"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(ZSTD_CCtx, ZSTD_freeCCtx)
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ZSTD_DCtx, ZSTD_freeDCtx)

enum {
    PIECE = 128 * 1024
};

char *blobs_path(const char *folder, const Hash *hash)
{
    return g_strdup_printf("%s/%.2s/%s.zst", folder, hash->hex, hash->hex);
}

bool blobs_has(const char *folder, const Hash *hash)
{
    g_autofree char *path = blobs_path(folder, hash);
    return g_file_test(path, G_FILE_TEST_EXISTS);
}

static bool compress_piece(ZSTD_CCtx *zstd, const char *piece, size_t size, int out)
{
    char buffer[16384];
    ZSTD_inBuffer input = {piece, size, 0};
    size_t left = 0;
    do {
        ZSTD_outBuffer output = {buffer, sizeof buffer, 0};
        left = ZSTD_compressStream2(zstd, &output, &input, size ? ZSTD_e_continue : ZSTD_e_end);
        if (ZSTD_isError(left) || !files_write_all(out, buffer, output.pos))
            return false;
    } while (size ? input.pos < input.size : left > 0);
    return true;
}

/* Hashes the file at FD and, unless OUT is -1, compresses it to there. */
static bool digest(int fd, int out, Hash *hash)
{
    g_autoptr(ZSTD_CCtx) zstd = out >= 0 ? ZSTD_createCCtx() : NULL;
    g_autofree char *piece = g_malloc(PIECE);
    Hasher hasher;
    ssize_t got = 1;

    hasher_start(&hasher);
    for (off_t at = 0; got > 0; at += got) {
        got = pread(fd, piece, PIECE, at);
        if (got < 0 || (zstd && !compress_piece(zstd, piece, (size_t)got, out)))
            return false;
        hasher_add(&hasher, piece, (size_t)got);
    }
    *hash = hasher_end(&hasher);
    return true;
}

bool blobs_put_fd(const char *folder, int fd, Hash *hash, GError **error)
{
    if (!digest(fd, -1, hash))
        return error_errno(error, "cannot read a file to be kept in %s", folder);
    if (blobs_has(folder, hash))
        return true;
    if (!files_make_folder(folder, error))
        return false;

    g_autofree char *partial = g_build_filename(folder, "partial-XXXXXX", NULL);
    g_auto(Fd) out = g_mkstemp_full(partial, O_WRONLY | O_CLOEXEC, 0600);
    bool stored = out >= 0 && digest(fd, out, hash) && fdatasync(out) == 0;
    g_autofree char *path = blobs_path(folder, hash);
    g_autofree char *parent = g_path_get_dirname(path);
    if (stored && g_mkdir_with_parents(parent, 0755) == 0 && rename(partial, path) == 0)
        return true;
    error_format_errno(error, "cannot write to %s", folder);
    unlink(partial);
    return false;
}

bool blobs_put_file(const char *folder, const char *path, Hash *hash, GError **error)
{
    g_auto(Fd) fd = open(path, O_RDONLY | O_CLOEXEC);
    return fd < 0 ? error_errno(error, "cannot read %s", path)
                  : blobs_put_fd(folder, fd, hash, error);
}

bool blobs_stream(const char *folder, const Hash *hash, BlobSink sink, void *data, GError **error)
{
    g_autofree char *path = blobs_path(folder, hash);
    g_auto(Fd) fd = open(path, O_RDONLY | O_CLOEXEC);
    g_autoptr(ZSTD_DCtx) zstd = ZSTD_createDCtx();
    g_autofree char *packed = g_malloc(PIECE);
    g_autofree char *piece = g_malloc(PIECE);
    Hasher hasher;
    ssize_t got = -1;

    hasher_start(&hasher);
    while (fd >= 0 && (got = read(fd, packed, PIECE)) > 0) {
        ZSTD_inBuffer input = {packed, (size_t)got, 0};
        while (input.pos < input.size) {
            ZSTD_outBuffer output = {piece, PIECE, 0};
            if (ZSTD_isError(ZSTD_decompressStream(zstd, &output, &input)))
                return error_fail(error, "%s is damaged", path);
            hasher_add(&hasher, piece, output.pos);
            if (output.pos && !sink(piece, output.pos, data, error))
                return false;
        }
    }
    if (got < 0)
        return error_errno(error, "cannot read %s", path);
    Hash found = hasher_end(&hasher);
    return g_str_equal(found.hex, hash->hex) || error_fail(error, "%s is damaged", path);
}

typedef struct {
    const char *path;
    int fd;
} OutputFile;

static bool write_sparse(const void *piece, size_t size, void *data, GError **error)
{
    const OutputFile *to = data;
    return files_write_sparse(to->fd, piece, size) ||
           error_errno(error, "cannot write %s", to->path);
}

bool blobs_extract(const char *folder, const Hash *hash, const char *path, GError **error)
{
    g_auto(Fd) fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (fd < 0)
        return error_errno(error, "cannot write %s", path);
    return blobs_stream(folder, hash, write_sparse, &(OutputFile){path, fd}, error) &&
           (ftruncate(fd, lseek(fd, 0, SEEK_CUR)) == 0 ||
            error_errno(error, "cannot write %s", path));
}

static bool count_bytes(G_GNUC_UNUSED const void *piece, size_t size, void *total,
                        G_GNUC_UNUSED GError **error)
{
    *(int64_t *)total += (int64_t)size;
    return true;
}

int64_t blobs_measure(const char *folder, const Hash *hash, GError **error)
{
    int64_t size = 0;
    return blobs_stream(folder, hash, count_bytes, &size, error) ? size : -1;
}

bool blobs_put_packed(const char *folder, const Hash *hash, GBytes *packed, GError **error)
{
    g_autofree char *staging = g_strdup_printf("%s/partial-%08x", folder, g_random_int());
    g_autofree char *staged = blobs_path(staging, hash);
    g_autofree char *path = blobs_path(folder, hash);
    g_autofree char *parent = g_path_get_dirname(path);

    bool stored =
        files_write(staged, g_bytes_get_data(packed, NULL), g_bytes_get_size(packed), error) &&
        blobs_measure(staging, hash, error) >= 0 && files_make_folder(parent, error) &&
        (rename(staged, path) == 0 || error_errno(error, "cannot write %s", path));
    files_remove(staging, NULL);
    return stored;
}
