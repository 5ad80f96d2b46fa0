#include "jobs/project/definitions.h"

#include "base/list.h"
#include "base/process.h"
#include "base/text.h"
#include "jobs/project/placeholders.h"

static void flavour_free(Flavour *flavour)
{
    g_free(flavour->name);
    g_strfreev(flavour->env);
    g_free(flavour);
}

Definitions *definitions_new(const Presets *presets, const char *folder)
{
    Definitions *definitions = g_new0(Definitions, 1);
    definitions->matrix_configs = g_ptr_array_new();
    definitions->flavours = list_new(flavour_free);
    definitions->folder = folder;
    definitions->presets = presets;
    definitions->images = image_table_new(folder);
    definitions->checker = stress_checker_new(presets);
    return definitions;
}

void definitions_free(Definitions *definitions)
{
    for (Arch arch = 0; arch < ARCH_COUNT; arch++) {
        g_strfreev(definitions->vars[arch]);
        g_free(definitions->emulators[arch]);
    }
    g_ptr_array_unref(definitions->matrix_configs);
    g_ptr_array_unref(definitions->flavours);
    g_clear_pointer(&definitions->configs, configs_free);
    image_table_free(definitions->images);
    stress_checker_free(definitions->checker);
    g_free(definitions);
}

const Flavour *definitions_flavour(const Definitions *definitions, const char *name)
{
    each_in (const Flavour, flavour, definitions->flavours)
        if (g_ascii_strcasecmp(flavour->name, name) == 0)
            return flavour;
    return NULL;
}

static bool read_configs(Definitions *definitions, const Toml *root, GError **error)
{
    const Toml *own = NULL;
    if (!toml_table(root, "config", &own, error) ||
        !(definitions->configs = configs_new(definitions->presets, own, error)) ||
        !placeholders_check(own, SCOPE_RUN, false, definitions->vars[0], error))
        return false;

    const Config *normal = configs_get(definitions->configs, "normal", NULL);
    g_ptr_array_add(definitions->matrix_configs, (Config *)normal);
    for (guint i = 0; own && i < own->items->len; i++) {
        const Config *config =
            configs_get(definitions->configs, ((Toml *)own->items->pdata[i])->key, NULL);
        if (config != normal)
            g_ptr_array_add(definitions->matrix_configs, (Config *)config);
    }
    return configs_read_list(definitions->configs, toml_get(root, "matrix"), "configs",
                             &definitions->matrix_configs, error);
}

/* DEFINITION may be NULL. */
static bool add_flavour(Definitions *definitions, const char *name, const Toml *definition,
                        GError **error)
{
    if (definitions_flavour(definitions, name))
        return true;
    Flavour *flavour = g_new0(Flavour, 1);
    flavour->name = g_strdup(name);
    flavour->env = g_new0(char *, 1);
    g_ptr_array_add(definitions->flavours, flavour);
    return toml_env(definition, "env", &flavour->env, error);
}

/* A flavour needs no table, since a build can go by its name alone; but not a misspelt one. */
static bool add_listed_flavour(Definitions *definitions, const Toml *item, const Toml *own,
                               GError **error)
{
    const Toml *definition = toml_get(own, item->text);
    if (definition)
        return add_flavour(definitions, definition->key, definition, error);

    for (guint i = 0; own && i < own->items->len; i++) {
        g_autofree char *near =
            text_suggest(item->text, STRINGS(((Toml *)own->items->pdata[i])->key));
        if (*near)
            return toml_fail(item, error, "unknown flavour '%s'%s", item->text, near);
    }
    return fields_check_name(item, item->text, error) &&
           add_flavour(definitions, item->text, NULL, error);
}

static bool read_flavours(Definitions *definitions, const Toml *root, GError **error)
{
    const Toml *own = NULL;
    const Toml *names = toml_get(toml_get(root, "matrix"), "flavours");
    g_autoptr(GPtrArray) listed = NULL;
    if (!toml_table(root, "flavour", &own, error) || (own && !fields_check_names(own, error)) ||
        !fields_check_count(names, error) || !toml_items(names, NULL, &listed, error))
        return false;

    for (guint i = 0; own && i < own->items->len; i++) {
        const Toml *definition = own->items->pdata[i];
        if (!toml_only(definition, STRINGS("env"), error) ||
            (!listed->len && !add_flavour(definitions, definition->key, definition, error)))
            return false;
    }
    each_in (const Toml, item, listed)
        if (!add_listed_flavour(definitions, item, own, error))
            return false;
    return definitions->flavours->len || add_flavour(definitions, "default", NULL, error);
}

bool definitions_read_axes(Definitions *definitions, const Toml *root, GError **error)
{
    const Toml *matrix = toml_get(root, "matrix");
    return toml_only(matrix,
                     STRINGS("archs", "configs", "flavours", "exclude", "engine", "libvirt_uri"),
                     error) &&
           fields_archs(matrix, "archs", &definitions->archs, error) &&
           read_configs(definitions, root, error) && read_flavours(definitions, root, error);
}
