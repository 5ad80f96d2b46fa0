/* Root filesystems for guests. */
#pragma once

#include "base/cancel.h"
#include "base/hash.h"
#include "images/arch.h"

typedef enum {
    IMAGE_PACKAGES, /* The default set (libc, libstdc++, a shell, debug symbols) and `packages`. */
    IMAGE_FOLDER,   /* Used where it is, never written to. "/" is the host's. */
    IMAGE_TARBALL,
} ImageKind;

/* Zeroed, it is the default image. */
typedef struct {
    ImageKind kind;
    GStrv packages;
    char *suite; /* NULL for Debian 12, or 13 if the host's glibc is newer than 12's. */
    char *path;  /* Absolute. */
} ImageSpec;

typedef struct {
    char *root; /* The folder on this host. */
    Hash hash;  /* Names a cached image; empty for IMAGE_FOLDER. */
} Image;

/* Makes the image if the cache lacks it. Safe from many threads and processes at once. */
Image *image_get(const ImageSpec *spec, Arch arch, Cancel *cancel, GError **error);
void image_free(Image *image);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Image, image_free)

/* Keeps it in the cache for as long as the folder STATE exists, whose cores need its libraries. */
void image_keep_for(const Image *image, const char *state);

/* Whether image_get() would find it without making it. */
bool image_is_ready(const ImageSpec *spec, Arch arch);

/* ERROR_USAGE unless NAME can be a Debian package's. */
bool image_check_package(const char *name, GError **error);

/* Where the cache has, or would have, the image whose hash_tree() is HASH. */
char *image_cached_root(const Hash *hash);
