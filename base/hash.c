#include "base/hash.h"

#include <fcntl.h>
#include <nettle/base16.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"

void hasher_start(Hasher *hasher)
{
    sha256_init(hasher);
}

void hasher_add(Hasher *hasher, const void *data, size_t size)
{
    if (size)
        sha256_update(hasher, size, data);
}

Hash hasher_end(Hasher *hasher)
{
    uint8_t digest[SHA256_DIGEST_SIZE];
    Hash hash = {0};
    sha256_digest(hasher, sizeof digest, digest);
    base16_encode_update(hash.hex, sizeof digest, digest);
    return hash;
}

static void add_string(Hasher *hasher, const char *text)
{
    hasher_add(hasher, text, strlen(text) + 1);
}

Hash hash_bytes(const void *data, size_t size)
{
    Hasher hasher;
    hasher_start(&hasher);
    hasher_add(&hasher, data, size);
    return hasher_end(&hasher);
}

Hash hash_strings(const char *const *strings)
{
    Hasher hasher;
    hasher_start(&hasher);
    for (; *strings; strings++)
        add_string(&hasher, *strings);
    return hasher_end(&hasher);
}

bool hash_file(const char *path, Hash *hash, GError **error)
{
    g_auto(Fd) fd = open(path, O_RDONLY | O_CLOEXEC);
    char piece[65536];
    ssize_t got = -1;
    Hasher hasher;

    hasher_start(&hasher);
    while (fd >= 0 && (got = read(fd, piece, sizeof piece)) > 0)
        hasher_add(&hasher, piece, (size_t)got);
    *hash = hasher_end(&hasher);
    return got == 0 || error_errno(error, "cannot read %s", path);
}

static bool add_entry(Hasher *hasher, const char *path, mode_t mode, const char *const *skip,
                      GError **error);

static bool add_folder(Hasher *hasher, const char *path, const char *const *skip, GError **error)
{
    g_auto(GStrv) names = files_list(path, error);
    if (!names)
        return false;

    for (char **name = names; *name; name++) {
        if (skip && g_strv_contains(skip, *name))
            continue;
        g_autofree char *child = g_build_filename(path, *name, NULL);
        struct stat status;
        if (lstat(child, &status) < 0)
            return error_errno(error, "cannot read %s", child);
        add_string(hasher, *name);
        if (!add_entry(hasher, child, status.st_mode, skip, error))
            return false;
    }
    add_string(hasher, "");
    return true;
}

static bool add_entry(Hasher *hasher, const char *path, mode_t mode, const char *const *skip,
                      GError **error)
{
    if (S_ISDIR(mode)) {
        add_string(hasher, "folder");
        return add_folder(hasher, path, skip, error);
    }
    Hash content = {0};
    g_autofree char *target = S_ISLNK(mode) ? g_file_read_link(path, NULL) : NULL;
    if (S_ISREG(mode) && !hash_file(path, &content, error))
        return false;
    add_string(hasher, target ? "link" : (mode & S_IXUSR) ? "program" : "file");
    add_string(hasher, target ? target : content.hex);
    return true;
}

bool hash_tree(const char *path, const char *const *skip, Hash *hash, GError **error)
{
    struct stat status;
    Hasher hasher;

    if (stat(path, &status) < 0)
        return error_errno(error, "cannot read %s", path);
    hasher_start(&hasher);
    bool done = add_entry(&hasher, path, status.st_mode, skip, error);
    *hash = hasher_end(&hasher);
    return done;
}

bool hash_parse(const char *text, Hash *hash)
{
    if (!text || strspn(text, "0123456789abcdef") != sizeof hash->hex - 1 ||
        text[sizeof hash->hex - 1])
        return false;
    g_strlcpy(hash->hex, text, sizeof hash->hex);
    return true;
}
