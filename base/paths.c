#include "base/paths.h"

#include <glib.h>

char *paths_self(void)
{
    return g_file_read_link("/proc/self/exe", NULL);
}

char *paths_helper(const char *relative)
{
    g_autofree char *self = paths_self();
    g_autofree char *folder = g_path_get_dirname(self);
    const char *tree = g_getenv("FARM_HELPERS");
    g_autofree char *built = g_canonicalize_filename(relative, tree ? tree : folder);
    if (g_file_test(built, G_FILE_TEST_EXISTS))
        return g_steal_pointer(&built);

    g_autofree char *name = g_path_get_basename(relative);
    g_autofree char *installed = g_build_filename("../lib/farm", name, NULL);
    return g_canonicalize_filename(installed, folder);
}

char *paths_cache(const char *name)
{
    const char *chosen = g_getenv("FARM_CACHE");
    g_autofree char *path = chosen && *chosen
                                ? g_build_filename(chosen, name, NULL)
                                : g_build_filename(g_get_user_cache_dir(), "farm", name, NULL);
    return g_canonicalize_filename(path, NULL);
}
