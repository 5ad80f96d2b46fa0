#include "controller/investigate/debug/guest_root.h"

#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "base/list.h"

static bool make_link(const char *target, const char *path, GError **error)
{
    return symlink(target, path) == 0 || error_errno(error, "cannot make %s", path);
}

/* Makes PATH a real folder. If it was a link, it gets a link to each entry of where that led. */
static bool open_up(const char *path, GError **error)
{
    g_autofree char *target = g_file_read_link(path, NULL);
    g_auto(GStrv) names = target ? files_list(target, NULL) : NULL;

    if ((target && !files_remove(path, error)) || !files_make_folder(path, error))
        return false;
    for (char **name = names; name && *name; name++) {
        g_autofree char *from = g_build_filename(path, *name, NULL);
        g_autofree char *to = g_build_filename(target, *name, NULL);
        if (!make_link(to, from, error))
            return false;
    }
    return true;
}

/* Every folder above it is opened up first, so nothing is ever changed through a link. */
static bool add_mount(const char *root, const Mount *mount, GError **error)
{
    g_autofree char *inside = g_canonicalize_filename(mount->guest, "/");
    g_autofree char *path = g_strconcat(root, inside, NULL);

    for (char *slash = path + strlen(root); slash; slash = strchr(slash + 1, '/')) {
        g_autofree char *above = g_strndup(path, (size_t)(slash - path));
        if (!open_up(above, error))
            return false;
    }
    return files_remove(path, error) && make_link(mount->host, path, error);
}

static int compare_mounts(const void *a, const void *b)
{
    return strcmp((*(Mount *const *)a)->guest, (*(Mount *const *)b)->guest);
}

bool guest_root_make(const Job *job, const char *root, GError **error)
{
    g_autoptr(GPtrArray) mounts = g_ptr_array_new();

    g_ptr_array_extend(mounts, job->mounts, NULL, NULL);
    g_ptr_array_sort(mounts, compare_mounts);
    if (!make_link(job->image.host, root, error))
        return false;
    each_in (const Mount, mount, mounts)
        if (!g_str_equal(mount->guest, "/") && !add_mount(root, mount, error))
            return false;
    return true;
}
