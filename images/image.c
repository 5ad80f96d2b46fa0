/* The cache holds each image in a folder named by the hash of its content. Beside them, recipes/ is
 * an index: for each package list or tarball seen, a small file there holds the hash of its image.
 */
#include "images/image.h"

#include <errno.h>
#include <gnu/libc-version.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/archive.h"
#include "base/cache.h"
#include "base/error.h"
#include "base/list.h"
#include "base/log.h"
#include "base/paths.h"
#include "base/process.h"
#include "base/text.h"
#include "images/identity.h"
#include "images/rootfs.h"
#include "images/script.h"

/* Changes with make-image.sh and rootfs.c, so that images are made anew. */
#define IMAGE_VERSION "image 2"

static const char *const default_packages[] = {
    "libc6",     "libc6-dbg", "libc-bin", "libstdc++6", "libgcc-s1", "libatomic1", "dash", "bash",
    "coreutils", "grep",      "sed",      "mawk",       "findutils", "diffutils",  NULL};

/* An apt pattern, which is no error where it matches less: 32-bit architectures have no
 * ThreadSanitizer or LeakSanitizer, and older releases have other versions. ~V leaves out
 * names that other packages only mention. */
#define SANITIZER_PACKAGES "~n\"^lib(asan8|ubsan1|tsan2|lsan0)$\"~V."

static bool is_debian_name(const char *name)
{
    return g_ascii_isalnum(*name) && !name[strspn(name, "abcdefghijklmnopqrstuvwxyz0123456789+.-")];
}

bool image_check_package(const char *name, GError **error)
{
    /* To apt, a name that ends in "-" is one to remove. */
    return (is_debian_name(name) && name[1] && !g_str_has_suffix(name, "-")) ||
           error_usage(error,
                       "'%s' is not a Debian package's name, which has only lower-case letters, "
                       "digits, '+', '-' and '.'",
                       name);
}

/* The host's compilers make programs that need a glibc as new as the host's. Debian 12 has 2.36. */
static const char *default_suite(void)
{
    return strverscmp(gnu_get_libc_version(), "2.36") > 0 ? "trixie" : "bookworm";
}

/* What make-image.sh takes; the same for any order of packages. */
static GStrv script_arguments(const ImageSpec *spec, Arch arch, GError **error)
{
    const char *suite = spec->suite ? spec->suite : default_suite();
    if (!is_debian_name(suite)) {
        error_usage(error, "'%s' is not a Debian suite, such as \"bookworm\"", suite);
        return NULL;
    }
    g_autoptr(GPtrArray) extra = g_ptr_array_new();
    for (char **name = spec->packages; name && *name; name++) {
        if (!image_check_package(*name, error))
            return NULL;
        if (!g_strv_contains(default_packages, *name) &&
            !g_ptr_array_find_with_equal_func(extra, *name, g_str_equal, NULL))
            g_ptr_array_add(extra, *name);
    }
    g_ptr_array_sort(extra, text_compare);

    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_strv_builder_add_many(words, arch_info(arch)->debian, suite, NULL);
    g_strv_builder_addv(words, (const char **)default_packages);
    g_strv_builder_add(words, SANITIZER_PACKAGES);
    g_strv_builder_addv(words, (const char **)list_strings(extra));
    return g_strv_builder_end(words);
}

static char *index_file_path(const ImageSpec *spec, Arch arch, GError **error)
{
    Hash key;
    if (spec->kind == IMAGE_TARBALL) {
        if (!identity_of_file(spec->path, IMAGE_VERSION, &key, error))
            return NULL;
    } else {
        g_auto(GStrv) arguments = script_arguments(spec, arch, error);
        if (!arguments)
            return NULL;
        key =
            hash_strings(STRINGS(IMAGE_VERSION, hash_strings((const char *const *)arguments).hex));
    }
    g_autofree char *name = g_strconcat("images/recipes/", key.hex, NULL);
    return paths_cache(name);
}

char *image_cached_root(const Hash *hash)
{
    g_autofree char *name = g_strconcat("images/", hash->hex, NULL);
    return paths_cache(name);
}

static Image *find_cached(const char *index_file)
{
    g_autoptr(Image) image = g_new0(Image, 1);
    g_autofree char *hex = files_read(index_file, sizeof image->hash, NULL, NULL);
    if (!hex || !hash_parse(hex, &image->hash))
        return NULL;
    image->root = image_cached_root(&image->hash);
    return cache_hold(image->root) ? g_steal_pointer(&image) : NULL;
}

/* `tar cf root.tar root` puts everything in one folder, which is then the root. */
static char *unpack_tarball(const char *path, const char *work, GError **error)
{
    g_autofree char *root = g_build_filename(work, "root", NULL);
    log_progress("unpacking %s", path);
    g_auto(GStrv) top = archive_unpack(path, root, error) ? files_list(root, error) : NULL;
    if (!top)
        return NULL;
    if (!top[0]) {
        error_usage(error, "%s is empty", path);
        return NULL;
    }
    g_autofree char *inner = g_build_filename(root, top[0], NULL);
    bool wrapped = !top[1] && !g_file_test(inner, G_FILE_TEST_IS_SYMLINK) &&
                   g_file_test(inner, G_FILE_TEST_IS_DIR) &&
                   !g_strv_contains(STRINGS("bin", "etc", "lib", "lib64", "opt", "usr"), top[0]);
    return wrapped ? g_steal_pointer(&inner) : g_steal_pointer(&root);
}

static char *extract_packages(const ImageSpec *spec, Arch arch, const char *work, Cancel *cancel,
                              GError **error)
{
    g_auto(GStrv) arguments = script_arguments(spec, arch, error);
    g_autofree char *label = g_strdup_printf("making an image for %s", arch_name(arch));
    if (!script_run("make-image", (const char *const *)arguments, work, label, cancel, error))
        return NULL;
    return g_build_filename(work, "root", NULL);
}

/* Makes the image in WORK, moves it into the cache, and writes its hash to INDEX_FILE. */
static bool make(const ImageSpec *spec, Arch arch, const char *index_file, const char *work,
                 Fd lock, Cancel *cancel, GError **error)
{
    if (!files_remove(work, error) || !files_make_folder(work, error))
        return false;
    g_autofree char *made = spec->kind == IMAGE_TARBALL
                                ? unpack_tarball(spec->path, work, error)
                                : extract_packages(spec, arch, work, cancel, error);
    Hash hash;
    if (!made || !rootfs_finish(made, error) || !hash_tree(made, NULL, &hash, error))
        return false;

    g_autofree char *root = image_cached_root(&hash);
    if (syncfs(lock) < 0 || (rename(made, root) < 0 && errno != ENOTEMPTY && errno != EEXIST))
        return error_errno(error, "cannot finish %s", root);
    return files_write(index_file, hash.hex, strlen(hash.hex), error);
}

/* Drops unused images and abandoned work folders. The index lies among the images, so it is pinned
 * first. */
static void drop_outdated(const char *index_file)
{
    g_autofree char *index_folder = g_path_get_dirname(index_file);
    g_autofree char *images = g_path_get_dirname(index_folder);
    cache_hold(index_folder);
    cache_pin(index_folder, images);
    cache_drop_beside(index_folder);
    cache_drop_beside(index_file);
}

static Image *use_folder(const char *path, GError **error)
{
    g_autoptr(Image) image = g_new0(Image, 1);
    image->root = realpath(path, NULL);
    if (image->root && g_file_test(image->root, G_FILE_TEST_IS_DIR))
        return g_steal_pointer(&image);
    error_usage(error, "the image %s is not a folder", path);
    return NULL;
}

Image *image_get(const ImageSpec *spec, Arch arch, Cancel *cancel, GError **error)
{
    if (spec->kind == IMAGE_FOLDER)
        return use_folder(spec->path, error);
    g_autofree char *index_file = index_file_path(spec, arch, error);
    Image *image = index_file ? find_cached(index_file) : NULL;
    if (image || !index_file)
        return image;

    g_autofree char *lock_path = g_strconcat(index_file, ".lock", NULL);
    g_auto(Fd) lock = lock_take(lock_path, cancel, error);
    if (lock < 0)
        return NULL;
    image = find_cached(index_file);
    if (image)
        return image;

    g_autofree char *work = g_strconcat(index_file, ".partial", NULL);
    bool made = make(spec, arch, index_file, work, lock, cancel, error);
    files_remove(work, NULL);
    image = made ? find_cached(index_file) : NULL;
    if (made && !image)
        error_fail(error, "the image of %s was removed as it was made", index_file);
    drop_outdated(index_file);
    return image;
}

void image_keep_for(const Image *image, const char *state)
{
    if (*image->hash.hex)
        cache_pin(image->root, state);
}

bool image_is_ready(const ImageSpec *spec, Arch arch)
{
    if (spec->kind == IMAGE_FOLDER)
        return g_file_test(spec->path, G_FILE_TEST_IS_DIR);
    g_autofree char *index_file = index_file_path(spec, arch, NULL);
    g_autoptr(Image) image = index_file ? find_cached(index_file) : NULL;
    return image != NULL;
}

void image_free(Image *image)
{
    if (!image)
        return;
    g_free(image->root);
    g_free(image);
}
