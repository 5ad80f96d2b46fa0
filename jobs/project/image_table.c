#include "jobs/project/image_table.h"

#include "base/list.h"
#include "base/process.h"
#include "base/text.h"
#include "jobs/project/fields.h"
#include "jobs/project/placeholders.h"

typedef struct {
    char *name;
    ImageSpec specs[ARCH_COUNT];
} NamedImage;

struct ImageTable {
    char *folder;
    GPtrArray *images; /* NamedImage; the first is the default. */
};

static void named_image_free(NamedImage *image)
{
    for (Arch arch = 0; arch < ARCH_COUNT; arch++) {
        g_strfreev(image->specs[arch].packages);
        g_free(image->specs[arch].suite);
        g_free(image->specs[arch].path);
    }
    g_free(image->name);
    g_free(image);
}

static NamedImage *add_image(ImageTable *table, const char *name)
{
    NamedImage *image = g_new0(NamedImage, 1);
    image->name = g_strdup(name);
    g_ptr_array_add(table->images, image);
    return image;
}

ImageTable *image_table_new(const char *folder)
{
    ImageTable *table = g_new0(ImageTable, 1);
    table->folder = g_strdup(folder);
    table->images = list_new(named_image_free);
    add_image(table, "default");
    return table;
}

void image_table_free(ImageTable *table)
{
    g_ptr_array_unref(table->images);
    g_free(table->folder);
    g_free(table);
}

static void set_path(ImageSpec *spec, ImageKind kind, const char *path)
{
    g_free(spec->path);
    spec->path = realpath(path, NULL) ?: g_strdup(path);
    spec->kind = kind;
    g_clear_pointer(&spec->packages, g_strfreev);
}

static bool read_path(const Toml *value, ImageKind kind, const Placeholders *values,
                      ImageSpec *spec, GError **error)
{
    g_autofree char *text = NULL;
    if (!value)
        return true;
    if (!placeholders_check(value, SCOPE_ARCH, false, values->vars, error) ||
        !toml_text(value, NULL, &text, error))
        return false;
    g_autofree char *path = placeholders_fill_path(values, text);

    /* One that differs by architecture need not exist for those that are not run. */
    bool is_folder = g_file_test(path, G_FILE_TEST_IS_DIR);
    if (!g_file_test(path, G_FILE_TEST_EXISTS) && !strchr(value->text, '{'))
        return toml_fail(value, error, "%s does not exist; paths start at farm.toml", path);
    if (g_file_test(path, G_FILE_TEST_EXISTS) && is_folder != (kind == IMAGE_FOLDER))
        return toml_fail(value, error, "%s is a %s; name it with '%s'", path,
                         is_folder ? "folder" : "file", is_folder ? "folder" : "tarball");
    set_path(spec, kind, path);
    return true;
}

static bool read_layer(const Toml *layer, const Placeholders *values, ImageSpec *spec,
                       GError **error)
{
    /* Its tables are other images, or other architectures. */
    g_autoptr(GPtrArray) keys = g_ptr_array_new();
    each_in (Toml, member, layer->items)
        if (member->kind != TOML_TABLE)
            g_ptr_array_add(keys, member);
    Toml own = {.kind = TOML_TABLE, .items = keys};

    const Toml *packages = toml_get(layer, "packages");
    const Toml *folder = toml_get(layer, "folder");
    const Toml *tarball = toml_get(layer, "tarball");
    if (!toml_only(&own, STRINGS("packages", "suite", "folder", "tarball"), error))
        return false;
    if (!!packages + !!folder + !!tarball > 1)
        return toml_fail(layer, error, "an image has one source; keep packages, folder or tarball");
    if (packages)
        spec->kind = IMAGE_PACKAGES;

    g_auto(GStrv) more = NULL;
    if (!fields_check_count(packages, error) || !fields_words(packages, NULL, &more, error))
        return false;
    for (char **name = more; name && *name; name++)
        if (!image_check_package(*name, error))
            return toml_locate(packages, error);
    if (more)
        fields_append(&spec->packages, more);
    return toml_text(layer, "suite", &spec->suite, error) &&
           read_path(folder, IMAGE_FOLDER, values, spec, error) &&
           read_path(tarball, IMAGE_TARBALL, values, spec, error);
}

static bool read_image(ImageTable *table, NamedImage *image, const Toml *section, const GStrv *vars,
                       GError **error)
{
    bool is_default = image == table->images->pdata[0];
    Placeholders values = {.project = table->folder};
    for (values.arch = 0; values.arch < ARCH_COUNT; values.arch++) {
        values.vars = vars[values.arch];
        if (!read_layer(section, &values, &image->specs[values.arch], error))
            return false;
    }

    each_in (const Toml, member, section->items) {
        if (member->kind != TOML_TABLE)
            continue;
        if (arch_parse(member->key, &values.arch, is_default ? NULL : error)) {
            values.vars = vars[values.arch];
            if (!read_layer(member, &values, &image->specs[values.arch], error))
                return false;
        } else if (!is_default) {
            return toml_locate(member, error);
        } else if (!read_image(table, add_image(table, member->key), member, vars, error)) {
            return false;
        }
    }
    return true;
}

bool image_table_read(ImageTable *table, const Toml *root, const GStrv *vars, GError **error)
{
    const Toml *section = NULL;
    return toml_table(root, "image", &section, error) && fields_check_count(section, error) &&
           (!section || read_image(table, table->images->pdata[0], section, vars, error));
}

const ImageSpec *image_table_find(ImageTable *table, const char *name, GError **error)
{
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    each_in (const NamedImage, image, table->images) {
        if (!name || g_str_equal(image->name, name))
            return image->specs;
        g_ptr_array_add(names, image->name);
    }

    g_autofree char *path = g_canonicalize_filename(name, table->folder);
    if (!*name || !g_file_test(path, G_FILE_TEST_EXISTS)) {
        g_autofree char *near = text_suggest(name, list_strings(names));
        error_format(error, ERROR_USAGE, "unknown image '%s'%s", name,
                     *near ? near
                           : "; give the name of an [image.NAME], a root folder or a tarball");
        return NULL;
    }
    NamedImage *image = add_image(table, name);
    ImageKind kind = g_file_test(path, G_FILE_TEST_IS_DIR) ? IMAGE_FOLDER : IMAGE_TARBALL;
    for (Arch arch = 0; arch < ARCH_COUNT; arch++)
        set_path(&image->specs[arch], kind, path);
    return image->specs;
}
