#include "jobs/build/plain_path.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/paths.h"
#include "base/process.h"
#include "jobs/build/cache.h"

static bool is_plain(const char *path)
{
    return !path[strspn(path, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "/._-+@")];
}

static void drop_dangling_links(const char *folder)
{
    g_auto(GStrv) names = files_list(folder, NULL);
    for (char **name = names; name && *name; name++) {
        g_autofree char *path = g_build_filename(folder, *name, NULL);
        if (access(path, F_OK) < 0 && errno == ENOENT)
            unlink(path);
    }
}

char *plain_path(const char *state, GError **error)
{
    if (is_plain(state))
        return g_strdup(state);
    g_autofree char *links = paths_cache("links");
    if (!is_plain(links)) {
        g_free(links);
        links = g_strdup_printf("/var/tmp/farm-links-%u", getuid());
    }
    struct stat status;
    if (g_mkdir_with_parents(links, 0700) < 0 || lstat(links, &status) < 0) {
        error_errno(error, "cannot make %s", links);
        return NULL;
    }
    if (status.st_uid != getuid()) {
        error_fail(error, "%s belongs to another user", links);
        return NULL;
    }
    g_autofree char *name = cache_key(STRINGS(state));
    g_autofree char *path = g_build_filename(links, name, NULL);
    if (symlink(state, path) == 0) {
        drop_dangling_links(links);
    } else if (errno != EEXIST) {
        error_errno(error, "cannot make %s", path);
        return NULL;
    }
    return g_steal_pointer(&path);
}
