#include "jobs/project/project.h"

#include "base/files.h"
#include "base/list.h"
#include "base/process.h"
#include "base/toml_parse.h"
#include "jobs/project/exclusions.h"
#include "jobs/project/test_group.h"

Project *project_new(const char *folder)
{
    Project *project = g_new0(Project, 1);
    project->folder = realpath(folder, NULL) ?: g_canonicalize_filename(folder, NULL);
    project->name = g_path_get_basename(project->folder);
    project->presets = presets_new();
    project->definitions = definitions_new(project->presets, project->folder);
    project->test_groups = list_new(test_group_free);
    project->exclusions = list_new(exclusion_free);
    return project;
}

void project_free(Project *project)
{
    if (!project)
        return;
    g_ptr_array_unref(project->exclusions);
    g_ptr_array_unref(project->test_groups);
    definitions_free(project->definitions);
    presets_free(project->presets);
    g_clear_pointer(&project->build, build_spec_free);
    g_clear_pointer(&project->document, toml_free);
    json_decref(project->formats);
    g_free(project->path);
    g_free(project->folder);
    g_free(project->name);
    g_free(project);
}

GStrv project_image_paths(const Project *project)
{
    g_autoptr(GStrvBuilder) paths = g_strv_builder_new();
    each_in (const TestGroup, group, project->test_groups)
        for (Arch arch = 0; arch < ARCH_COUNT; arch++)
            if (group->images[arch].path)
                g_strv_builder_add(paths, group->images[arch].path);
    return g_strv_builder_end(paths);
}

static bool read_emulator(Project *project, const Toml *root, Arch arch, GError **error)
{
    Placeholders values = {arch, project->folder, .vars = project->definitions->vars[arch]};
    const Toml *value = NULL;
    g_autofree char *text = NULL;
    if (!fields_for_arch(root, "qemu", arch, &value, error) ||
        !toml_text(value, NULL, &text, error) ||
        !placeholders_check(value, SCOPE_ARCH, false, values.vars, error))
        return false;
    if (!text)
        return true;

    g_autofree char *name = placeholders_fill(&values, text);
    g_autofree char *path = placeholders_fill_path(&values, text);
    char *found = g_find_program_in_path(strchr(name, '/') ? path : name);
    project->definitions->emulators[arch] = found;
    return found || toml_fail(value, error, "there is no program '%s'; give the path of a qemu-%s",
                              name, arch_info(arch)->qemu);
}

static bool read_formats(Project *project, const Toml *root, GError **error)
{
    g_autoptr(GPtrArray) tables = NULL;
    if (!toml_tables(root, "format", &tables, error))
        return false;
    if (tables->len)
        project->formats = json_array();
    each_in (const Toml, table, tables)
        json_array_append_new(project->formats, toml_to_json(table));
    return true;
}

static bool read_document(Project *project, const Toml *root, GError **error)
{
    /* Those from "chaos" on are read by the layers that use them. */
    const char *const *sections = STRINGS(
        "project", "build", "repo", "bisect", "matrix", "config", "flavour", "vars", "image",
        "qemu", "defaults", "test", "format", "chaos", "storage", "notify", "slurm", "crosscheck");
    const Toml *heading = toml_get(root, "project");
    Definitions *definitions = project->definitions;
    if (!toml_only(root, sections, error) ||
        !toml_only(heading, STRINGS("name", "repo", "ref", "runtime"), error) ||
        !toml_text(heading, "name", &project->name, error) ||
        !build_spec_read(root, project->folder, &project->build, error))
        return false;

    for (Arch arch = 0; arch < ARCH_COUNT; arch++)
        if (!placeholders_read_vars(root, arch, &definitions->vars[arch], error) ||
            !read_emulator(project, root, arch, error))
            return false;

    return definitions_read_axes(definitions, root, error) &&
           image_table_read(definitions->images, root, definitions->vars, error) &&
           test_group_read_all(definitions, root, project->test_groups, error) &&
           exclusions_read(definitions, project->test_groups, root, project->exclusions, error) &&
           read_formats(project, root, error);
}

Project *project_load(const char *path, GError **error)
{
    size_t size = 0;
    g_autofree char *text = files_read(path, TOML_SIZE_LIMIT, &size, error);
    if (!text) {
        if (error)
            (*error)->code = ERROR_USAGE;
        return NULL;
    }

    g_autofree char *folder = g_path_get_dirname(path);
    g_autoptr(Project) project = project_new(folder);
    project->path = g_canonicalize_filename(path, NULL);
    project->document = toml_parse(path, text, size, error);
    if (!project->document || !read_document(project, project->document, error))
        return NULL;
    return g_steal_pointer(&project);
}
