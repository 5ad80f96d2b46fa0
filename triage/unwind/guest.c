#include "triage/unwind/guest.h"

#include "base/files.h"

enum {
    MOST_LINKS = 40
};

static char *from_folder(const CoreSource *source, const char *path)
{
    const char *folder = source->folder ? source->folder : "/";
    return g_build_filename("/", g_path_is_absolute(path) ? "" : folder, path, NULL);
}

char *guest_absolute(const CoreSource *source, const char *path)
{
    g_autofree char *whole = from_folder(source, path);
    return g_canonicalize_filename(whole, "/");
}

static char *map_to_host(const CoreSource *source, const char *path)
{
    const PathMapping *best = NULL;
    for (size_t i = 0; i < source->mapping_count; i++) {
        const PathMapping *mapping = &source->mappings[i];
        if (files_is_within(path, mapping->guest) &&
            (!best || strlen(mapping->guest) >= strlen(best->guest)))
            best = mapping;
    }
    return best ? g_build_filename(best->host, path + strlen(best->guest), NULL) : NULL;
}

/* The target of the link at FOLDER, on the way to REST. One that a mapping hides does not count. */
static char *read_link(const CoreSource *source, const char *folder, const char *rest)
{
    g_autofree char *whole = g_build_filename(folder, rest, NULL);
    for (size_t i = 0; i < source->mapping_count; i++) {
        const char *mapped = source->mappings[i].guest;
        if (files_is_within(mapped, folder) && files_is_within(whole, mapped))
            return NULL;
    }
    g_autofree char *host = map_to_host(source, folder);
    return host ? g_file_read_link(host, NULL) : NULL;
}

char *guest_resolve(const CoreSource *source, const char *path)
{
    g_autofree char *whole = from_folder(source, path);
    g_autoptr(GString) rest = g_string_new(whole);
    g_autofree char *done = g_strdup("/");

    for (int links = 0; rest->len > 0 && links < MOST_LINKS;) {
        size_t length = strcspn(rest->str, "/");
        g_autofree char *name = g_strndup(rest->str, length);
        g_autofree char *next = g_canonicalize_filename(name, done);
        g_string_erase(rest, 0, (gssize)MIN(length + 1, rest->len));

        g_autofree char *target = read_link(source, next, rest->str);
        if (target) {
            links++;
            g_string_prepend(g_string_prepend_c(rest, '/'), target);
            if (g_path_is_absolute(target))
                done[1] = '\0';
        } else {
            g_free(done);
            done = g_steal_pointer(&next);
        }
    }
    return rest->len > 0 ? NULL : map_to_host(source, done);
}

static void add_beside(GPtrArray *paths, const char *neighbour, const char *path)
{
    static const char *const folders[] = {".", "lib", "../lib", ".."};
    g_autofree char *folder = g_path_get_dirname(neighbour);
    g_autofree char *name = g_path_get_basename(path);

    if (!g_path_is_absolute(path))
        g_ptr_array_add(paths, g_build_filename(folder, path, NULL));
    for (size_t i = 0; i < G_N_ELEMENTS(folders); i++)
        g_ptr_array_add(paths, g_build_filename(folder, folders[i], name, NULL));
}

GPtrArray *guest_candidates(const CoreSource *source, Arch arch, const char *path)
{
    GPtrArray *paths = g_ptr_array_new_with_free_func(g_free);
    char *mapped = guest_resolve(source, path);
    if (mapped)
        g_ptr_array_add(paths, mapped);
    if (!source->search)
        return paths;

    g_autofree char *name = g_path_get_basename(path);
    if (source->exe)
        add_beside(paths, source->exe, path);
    add_beside(paths, source->origin, path);
    g_ptr_array_add(paths, g_strdup(path));
    g_ptr_array_add(paths, g_build_filename("/usr", arch_info(arch)->triple, "lib", name, NULL));
    return paths;
}
