/* A folder of zstd-compressed files, each named by the hash of what it holds. Safe for many
 * threads and processes at once. */
#pragma once

#include <stdint.h>

#include "base/hash.h"

/* Stores the file open at FD, from its start. It is on disk when this returns. */
bool blobs_put_fd(const char *folder, int fd, Hash *hash, GError **error);
bool blobs_put_file(const char *folder, const char *path, Hash *hash, GError **error);

/* Stores PACKED, another folder's file for HASH, if it is what HASH names. */
bool blobs_put_packed(const char *folder, const Hash *hash, GBytes *packed, GError **error);

/* The size of the content; -1 on error. Reads it all. */
int64_t blobs_measure(const char *folder, const Hash *hash, GError **error);

/* The compressed file, whether or not it exists. */
char *blobs_path(const char *folder, const Hash *hash);
bool blobs_has(const char *folder, const Hash *hash);

/* Passes the content to SINK piece by piece, and fails if it is not what HASH names. */
typedef bool (*BlobSink)(const void *piece, size_t size, void *data, GError **error);
bool blobs_stream(const char *folder, const Hash *hash, BlobSink sink, void *data, GError **error);

/* Writes it to PATH, with holes where it has only zeros. */
bool blobs_extract(const char *folder, const Hash *hash, const char *path, GError **error);
