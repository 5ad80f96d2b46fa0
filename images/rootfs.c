#include "images/rootfs.h"

#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"

enum {
    DEEPEST_FOLDER = 256
};

/* Rewrites the link at PATH, which lies DEPTH folders below the root, to mean what it would in a
 * chroot. FOLDER is its folder as the guest sees it. */
static bool confine_link(const char *path, const char *folder, int depth, GError **error)
{
    g_autofree char *target = g_file_read_link(path, error);
    if (!target)
        return false;
    int climbs = 0;
    for (const char *up = target; (up = strstr(up, "..")); up += 2)
        climbs++;
    if (*target != '/' && climbs <= depth)
        return true;

    g_autofree char *inside = g_canonicalize_filename(target, folder);
    g_autoptr(GString) relative = g_string_new(NULL);
    for (int i = 0; i < depth; i++)
        g_string_append(relative, "../");
    const char *below = inside + strspn(inside, "/");
    g_string_append(relative, *below ? below : ".");
    return (unlink(path) == 0 && symlink(relative->str, path) == 0) ||
           error_errno(error, "cannot rewrite the link %s", path);
}

static bool confine_links(const char *root, const char *folder, int depth, GError **error)
{
    if (depth > DEEPEST_FOLDER)
        return error_usage(error, "the image has folders more than %d deep", DEEPEST_FOLDER);
    g_autofree char *here = g_build_filename(root, folder, NULL);
    g_auto(GStrv) names = files_list(here, error);
    for (char **name = names; name && *name; name++) {
        g_autofree char *path = g_build_filename(here, *name, NULL);
        g_autofree char *child = g_build_filename(folder, *name, NULL);
        struct stat file;
        if (lstat(path, &file) < 0)
            return error_errno(error, "cannot read %s", path);
        if (S_ISLNK(file.st_mode) && !confine_link(path, folder, depth, error))
            return false;
        if (S_ISDIR(file.st_mode) && !confine_links(root, child, depth + 1, error))
            return false;
    }
    return names != NULL;
}

/* NAME's path, if it is missing and its folder really lies in ROOT. */
static char *path_if_missing(const char *root, const char *name)
{
    g_autofree char *path = g_build_filename(root, name, NULL);
    g_autofree char *folder = g_path_get_dirname(path);
    g_autofree char *real = realpath(folder, NULL);
    struct stat file;
    return real && files_is_within(real, root) && lstat(path, &file) < 0 ? g_steal_pointer(&path)
                                                                         : NULL;
}

static bool add_what_is_missing(const char *root, GError **error)
{
    static const struct {
        const char *name, *text; /* No text makes a folder. */
    } basics[] = {
        {"dev", NULL},
        {"etc", NULL},
        {"proc", NULL},
        {"sys", NULL},
        {"tmp", NULL},
        {"etc/ld.so.cache", ""},
        {"etc/passwd", "root:x:0:0:root:/tmp:/bin/sh\nnobody:x:65534:65534:nobody:/tmp:/bin/sh\n"},
        {"etc/group", "root:x:0:\nnogroup:x:65534:\n"},
        {"etc/hosts", "127.0.0.1 localhost farm\n::1 localhost\n"},
        {"etc/nsswitch.conf", "passwd: files\ngroup: files\nhosts: files\n"},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(basics); i++) {
        g_autofree char *path = path_if_missing(root, basics[i].name);
        const char *text = basics[i].text;
        if (path &&
            !(text ? files_write(path, text, strlen(text), error) : files_make_folder(path, error)))
            return false;
    }
    return true;
}

static bool add_shell(const char *root, GError **error)
{
    static const char *const shells[] = {"dash", "bash", "busybox"};
    g_autofree char *sh = path_if_missing(root, "bin/sh");
    for (size_t i = 0; sh && i < G_N_ELEMENTS(shells); i++) {
        g_autofree char *shell = g_build_filename(root, "bin", shells[i], NULL);
        if (access(shell, X_OK) == 0)
            return symlink(shells[i], sh) == 0 || error_errno(error, "cannot make %s", sh);
    }
    return true;
}

bool rootfs_finish(const char *root, GError **error)
{
    g_autofree char *real = realpath(root, NULL);
    if (!real)
        return error_errno(error, "cannot read %s", root);
    return confine_links(real, "/", 0, error) && add_what_is_missing(real, error) &&
           add_shell(real, error);
}
