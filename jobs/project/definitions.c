#include "jobs/project/definitions.h"

#include <fnmatch.h>

#include "base/list.h"
#include "base/process.h"
#include "base/text.h"

static void flavour_free(Flavour *flavour)
{
    g_free(flavour->name);
    g_strfreev(flavour->env);
    g_free(flavour);
}

static void exclusion_free(Exclusion *exclusion)
{
    g_strfreev(exclusion->tests);
    g_strfreev(exclusion->configs);
    g_strfreev(exclusion->flavours);
    g_free(exclusion);
}

Definitions *suite_new(const Presets *presets, const char *folder)
{
    Definitions *definitions = g_new0(Definitions, 1);
    definitions->listed = g_ptr_array_new();
    definitions->flavours = list_new(flavour_free);
    definitions->exclusions = list_new(exclusion_free);
    definitions->entries = list_new(entry_free);
    definitions->images = image_table_new(folder);
    definitions->checker = stress_checker_new(presets);
    return definitions;
}

void suite_free(Definitions *definitions)
{
    for (Arch arch = 0; arch < ARCH_COUNT; arch++) {
        g_strfreev(definitions->vars[arch]);
        g_free(definitions->emulators[arch]);
    }
    g_ptr_array_unref(definitions->listed);
    g_ptr_array_unref(definitions->flavours);
    g_ptr_array_unref(definitions->exclusions);
    g_ptr_array_unref(definitions->entries);
    g_clear_pointer(&definitions->configs, configs_free);
    image_table_free(definitions->images);
    stress_checker_free(definitions->checker);
    g_free(definitions);
}

Placeholders suite_placeholders(const Project *project, Variant variant, const char *build)
{
    return (Placeholders){.arch = variant.arch,
                          .project = project->folder,
                          .build = build,
                          .flavour = variant.flavour->name,
                          .vars = project->definitions->vars[variant.arch]};
}

bool suite_matches(GStrv globs, const char *name)
{
    for (; *globs; globs++)
        if (g_str_equal(*globs, name) || fnmatch(*globs, name, FNM_CASEFOLD) == 0)
            return true;
    return false;
}

static bool read_configs(Project *project, const Toml *root, GError **error)
{
    Definitions *definitions = project->definitions;
    const Toml *own = NULL;
    if (!toml_table(root, "config", &own, error) ||
        !(definitions->configs = configs_new(project->presets, own, error)) ||
        !placeholders_check(own, SCOPE_RUN, false, definitions->vars[0], error))
        return false;

    const Config *normal = configs_get(definitions->configs, "normal", NULL);
    g_ptr_array_add(definitions->listed, (Config *)normal);
    for (guint i = 0; own && i < own->items->len; i++) {
        const Config *config =
            configs_get(definitions->configs, ((Toml *)own->items->pdata[i])->key, NULL);
        if (config != normal)
            g_ptr_array_add(definitions->listed, (Config *)config);
    }
    return configs_read_list(definitions->configs, toml_get(root, "matrix"), "configs",
                             &definitions->listed, error);
}

/* DEFINITION may be NULL. */
static bool add_flavour(Project *project, const char *name, const Toml *definition, GError **error)
{
    if (matrix_flavour(project, name))
        return true;
    Flavour *flavour = g_new0(Flavour, 1);
    flavour->name = g_strdup(name);
    flavour->env = g_new0(char *, 1);
    g_ptr_array_add(project->definitions->flavours, flavour);
    return toml_env(definition, "env", &flavour->env, error);
}

/* A flavour needs no table, since a build can go by its name alone; but not a misspelt one. */
static bool add_listed_flavour(Project *project, const Toml *item, const Toml *own, GError **error)
{
    const Toml *definition = toml_get(own, item->text);
    if (definition)
        return add_flavour(project, definition->key, definition, error);

    for (guint i = 0; own && i < own->items->len; i++) {
        g_autofree char *near =
            text_suggest(item->text, STRINGS(((Toml *)own->items->pdata[i])->key));
        if (*near)
            return toml_fail(item, error, "unknown flavour '%s'%s", item->text, near);
    }
    return fields_check_name(item, item->text, error) &&
           add_flavour(project, item->text, NULL, error);
}

static bool read_flavours(Project *project, const Toml *root, GError **error)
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
            (!listed->len && !add_flavour(project, definition->key, definition, error)))
            return false;
    }
    each_in (const Toml, item, listed)
        if (!add_listed_flavour(project, item, own, error))
            return false;
    return project->definitions->flavours->len || add_flavour(project, "default", NULL, error);
}

bool suite_read_axes(Project *project, const Toml *root, GError **error)
{
    const Toml *matrix = toml_get(root, "matrix");
    return toml_only(matrix,
                     STRINGS("archs", "configs", "flavours", "exclude", "engine", "libvirt_uri"),
                     error) &&
           fields_archs(matrix, "archs", &project->definitions->archs, error) &&
           read_configs(project, root, error) && read_flavours(project, root, error);
}

/* Refuses a name with no wildcard that KNOWN lacks: it would exclude nothing. */
static bool check_known(const Toml *rule, const char *key, GPtrArray *known, GError **error)
{
    g_autoptr(GPtrArray) items = NULL;
    if (!toml_items(rule, key, &items, error))
        return false;
    each_in (const Toml, item, items) {
        const char *const *names = (const char *const *)known->pdata;
        if (strpbrk(item->text, "*?[") || text_index(item->text, names, known->len) >= 0)
            continue;
        g_autofree char *near = text_suggest(item->text, names);
        return toml_fail(item, error, "unknown %s '%s'%s", key, item->text, near);
    }
    return true;
}

static bool check_excluded_names(const Definitions *definitions, const Toml *rule, GError **error)
{
    g_autoptr(GPtrArray) flavours = g_ptr_array_new_null_terminated(1, NULL, TRUE);
    each_in (const Flavour, flavour, definitions->flavours)
        g_ptr_array_add(flavours, flavour->name);

    g_autoptr(GPtrArray) tests = g_ptr_array_new_null_terminated(1, NULL, TRUE);
    bool all_listed = true;
    each_in (const Entry, entry, definitions->entries) {
        g_ptr_array_add(tests, entry->name);
        all_listed = all_listed && !entry->globs;
    }

    g_autoptr(GPtrArray) configs = NULL;
    if (!toml_items(rule, "config", &configs, error))
        return false;
    each_in (const Toml, item, configs)
        if (!strpbrk(item->text, "*?[") && !configs_get(definitions->configs, item->text, error))
            return toml_locate(item, error);
    return check_known(rule, "flavour", flavours, error) &&
           (!all_listed || check_known(rule, "test", tests, error));
}

bool suite_read_exclusions(Project *project, const Toml *root, GError **error)
{
    g_autoptr(GPtrArray) rules = NULL;
    const Toml *list = toml_get(toml_get(root, "matrix"), "exclude");
    if (!fields_check_count(list, error) || !toml_tables(list, NULL, &rules, error))
        return false;

    each_in (const Toml, rule, rules) {
        Exclusion *exclusion = g_new0(Exclusion, 1);
        exclusion->archs = ALL_ARCHS;
        g_ptr_array_add(project->definitions->exclusions, exclusion);
        if (!rule->items->len)
            return toml_fail(rule, error, "this would exclude every cell; name what to leave out");
        if (!toml_only(rule, STRINGS("test", "arch", "config", "flavour"), error) ||
            !fields_archs(rule, "arch", &exclusion->archs, error) ||
            !toml_texts(rule, "test", &exclusion->tests, error) ||
            !toml_texts(rule, "config", &exclusion->configs, error) ||
            !toml_texts(rule, "flavour", &exclusion->flavours, error) ||
            !check_excluded_names(project->definitions, rule, error))
            return false;
    }
    return true;
}
