/* SHA-256, for naming things by their content. */
#pragma once

#include <glib.h>
#include <nettle/sha2.h>
#include <stdbool.h>

typedef struct {
    char hex[65]; /* Empty for "none". */
} Hash;

Hash hash_bytes(const void *data, size_t size);

/* Of a list of strings, ending in NULL. {"ab", "c"} and {"a", "bc"} differ. */
Hash hash_strings(const char *const *strings);

bool hash_file(const char *path, Hash *hash, GError **error);

/* Of a file's, or a tree's, names, contents, links and execute bits. Entries named in SKIP, which
 * may be NULL, are left out at any depth. */
bool hash_tree(const char *path, const char *const *skip, Hash *hash, GError **error);

/* False unless TEXT is 64 lower-case hex digits. */
bool hash_parse(const char *text, Hash *hash);

/* For content that comes in pieces. */
typedef struct sha256_ctx Hasher;
void hasher_start(Hasher *hasher);
void hasher_add(Hasher *hasher, const void *data, size_t size);
Hash hasher_end(Hasher *hasher);
