#include "images/emulator_build.h"

#include "base/cache.h"
#include "base/hash.h"
#include "base/list.h"
#include "base/log.h"
#include "base/paths.h"
#include "base/resources.h"
#include "images/script.h"

#define OBJECTS_VERSION "3"
#define HOOKS "images/data/qemu/"
#define PATCHES HOOKS "patches/"

/* Takes INPUTS, which are resources. */
static char *folder_for(const char *step, GPtrArray *inputs)
{
    Hasher hasher;
    hasher_start(&hasher);
    each_in (const Resource, input, inputs)
        hasher_add(&hasher, input->data, input->size + 1);
    g_ptr_array_unref(inputs);
    g_autofree char *name =
        g_strdup_printf("qemu/%s-" OBJECTS_VERSION "-%.16s", step, hasher_end(&hasher).hex);
    return paths_cache(name);
}

static char *objects_folder(void)
{
    return folder_for("objects", resources_under(PATCHES));
}

static char *linked_folder(void)
{
    GPtrArray *inputs = resources_under(HOOKS);
    g_ptr_array_add(inputs, (void *)resources_find("images/data/scripts/link-qemu.sh"));
    return folder_for("linked", inputs);
}

/* Writes the resources under PREFIX to the subfolder NAME of FOLDER. */
static bool write_resources(const char *prefix, const char *folder, const char *name,
                            GError **error)
{
    g_autoptr(GPtrArray) files = resources_under(prefix);
    each_in (const Resource, file, files) {
        g_autofree char *path = g_build_filename(folder, name, file->path + strlen(prefix), NULL);
        if (!files_write(path, file->data, file->size, error))
            return false;
    }
    return true;
}

/* Where the package farm-emulator has it, under the name that the cache would give it; or NULL. */
static char *packaged_folder(void)
{
    g_autofree char *cached = linked_folder();
    g_autofree char *name = g_path_get_basename(cached);
    g_autofree char *folder = paths_helper(name);
    return g_file_test(folder, G_FILE_TEST_IS_DIR) ? g_steal_pointer(&folder) : NULL;
}

char *emulator_build_path(Arch arch)
{
    g_autofree char *folder = packaged_folder() ?: linked_folder();
    return g_strdup_printf("%s/qemu-%s", folder, arch_info(arch)->qemu);
}

/* FIRST, unless it is NULL, and then every target. */
static GStrv with_targets(const char *first)
{
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    if (first)
        g_strv_builder_add(words, first);
    for (Arch arch = 0; arch < ARCH_COUNT; arch++)
        g_strv_builder_add(words, arch_info(arch)->qemu);
    return g_strv_builder_end(words);
}

static bool compile_objects(const char *folder, void *cancel, GError **error)
{
    g_auto(GStrv) targets = with_targets(NULL);
    log_notice("Building QEMU from Debian's source package. This happens once, and takes about "
               "four minutes of processor time.");
    return write_resources(PATCHES, folder, "patches", error) &&
           script_run("compile-qemu", (const char *const *)targets, folder, "building QEMU", cancel,
                      error);
}

static bool link_with_hooks(const char *folder, void *cancel, GError **error)
{
    g_autofree char *objects = objects_folder();
    if (!cache_make(objects, compile_objects, cancel, cancel, error) ||
        !write_resources(HOOKS, folder, "hooks", error))
        return false;

    g_auto(GStrv) arguments = with_targets(objects);
    return script_run("link-qemu", (const char *const *)arguments, folder, "linking QEMU", cancel,
                      error);
}

bool emulator_build(Cancel *cancel, GError **error)
{
    g_autofree char *packaged = packaged_folder();
    if (packaged)
        return true;
    g_autofree char *folder = linked_folder();
    g_autofree char *objects = objects_folder();
    cache_hold(objects); /* The next version of farm will link them again. */
    return cache_make(folder, link_with_hooks, cancel, cancel, error);
}
