/* Tar and zip files, compressed in any common way. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

/* Unpacks PATH into FOLDER, and nowhere else. Device files are left out. */
bool archive_unpack(const char *path, const char *folder, GError **error);

/* Packs what FOLDER holds, less entries named in SKIP (or NULL). PATH's ending picks the format:
 * .tar, .tar.gz, .tar.zst, .zip, .cpio. */
bool archive_pack(const char *folder, const char *const *skip, const char *path, GError **error);

/* Reads the regular files of an archive in order. A file that is merely compressed has one. */
typedef struct ArchiveReader ArchiveReader;

ArchiveReader *archive_reader_open(const char *path, GError **error);
void archive_reader_free(ArchiveReader *reader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(ArchiveReader, archive_reader_free)

/* Moves to the next file. NAME is NULL at the end, and "" for a file that is merely compressed. */
bool archive_reader_next(ArchiveReader *reader, const char **name, GError **error);

/* As read(2), on the current file. */
ssize_t archive_reader_read(ArchiveReader *reader, void *buffer, size_t size, GError **error);
