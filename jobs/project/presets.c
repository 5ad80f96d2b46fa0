#include "jobs/project/presets.h"

#include "base/list.h"
#include "base/resources.h"
#include "base/toml_parse.h"

struct Presets {
    GPtrArray *files;
    GStrv separators; /* VARIABLE=separator */
    GStrv prefixes;   /* TODAY'S=old */
};

Presets *presets_new(void)
{
    Presets *presets = g_new0(Presets, 1);
    presets->files = list_new(toml_free);

    g_autoptr(GPtrArray) files = resources_under("jobs/data/presets/");
    each_in (const Resource, file, files) {
        g_autoptr(GError) error = NULL;
        Toml *root = toml_parse(file->path, file->data, file->size, &error);
        if (!root || !toml_env(root, "separators", &presets->separators, &error) ||
            !toml_env(root, "old_prefixes", &presets->prefixes, &error))
            g_error("%s", error->message);
        g_ptr_array_add(presets->files, root);
    }
    return presets;
}

void presets_free(Presets *presets)
{
    g_ptr_array_unref(presets->files);
    g_strfreev(presets->separators);
    g_strfreev(presets->prefixes);
    g_free(presets);
}

const GPtrArray *presets_files(const Presets *presets)
{
    return presets->files;
}

GStrv presets_config_names(const Presets *presets)
{
    g_autoptr(GStrvBuilder) names = g_strv_builder_new();
    each_in (const Toml, root, presets->files)
        each_in (const Toml, config, toml_get(root, "config")->items)
            g_strv_builder_add(names, config->key);
    return g_strv_builder_end(names);
}

const char *presets_separator(const Presets *presets, const char *variable)
{
    return g_environ_getenv(presets->separators, variable);
}

void presets_merge(const Presets *presets, GStrv *env, GStrv more)
{
    for (; more && *more; more++) {
        g_auto(GStrv) pair = g_strsplit(*more, "=", 2);
        const char *separator = presets_separator(presets, pair[0]);
        const char *before = g_environ_getenv(*env, pair[0]);
        g_autofree char *value = separator && before && *before && *pair[1]
                                     ? g_strconcat(before, separator, pair[1], NULL)
                                     : g_strdup(pair[1]);
        *env = g_environ_setenv(*env, pair[0], value, TRUE);
    }
}

/* TEXT with its prefix changed to the other of its pair; NULL if it has none. */
static char *swap_prefix(const Presets *presets, const char *text, bool to_old)
{
    for (char **prefixes = presets->prefixes; *prefixes; prefixes++) {
        g_auto(GStrv) pair = g_strsplit(*prefixes, "=", 2);
        if (g_str_has_prefix(text, pair[!to_old]))
            return g_strconcat(pair[to_old], text + strlen(pair[!to_old]), NULL);
    }
    return NULL;
}

char *presets_modern_name(const Presets *presets, const char *variable)
{
    return swap_prefix(presets, variable, false) ?: g_strdup(variable);
}

GStrv presets_with_both_names(const Presets *presets, GStrv env)
{
    g_autoptr(GStrvBuilder) both = g_strv_builder_new();
    for (char **setting = env; setting && *setting; setting++) {
        g_autofree char *twin =
            swap_prefix(presets, *setting, true) ?: swap_prefix(presets, *setting, false);
        g_autofree char *name = twin ? g_strndup(twin, strcspn(twin, "=")) : NULL;
        g_strv_builder_add(both, *setting);
        if (twin && !g_environ_getenv(env, name))
            g_strv_builder_add(both, twin);
    }
    return g_strv_builder_end(both);
}

static GArray *list_runtimes(const Presets *presets)
{
    GArray *runtimes = g_array_new(FALSE, FALSE, sizeof(Runtime));
    each_in (const Toml, root, presets->files) {
        each_in (const Toml, variant, toml_get(root, "runtime")->items) {
            Runtime runtime = {root, variant};
            g_array_append_val(runtimes, runtime);
        }
    }
    return runtimes;
}

bool presets_read_runtime(const Presets *presets, const Toml *table, Runtime *runtime,
                          GError **error)
{
    g_autoptr(GArray) runtimes = list_runtimes(presets);
    g_autofree const char **names = g_new0(const char *, runtimes->len + 1);
    for (guint i = 0; i < runtimes->len; i++)
        names[i] = g_array_index(runtimes, Runtime, i).variant->key;

    int index = -1;
    if (!toml_choice(table, "runtime", names, &index, error))
        return false;
    if (index >= 0)
        *runtime = g_array_index(runtimes, Runtime, index);
    return true;
}

Runtime presets_guess_runtime(const Presets *presets, const char *program)
{
    g_autofree char *name = g_path_get_basename(program);
    g_autoptr(GArray) runtimes = list_runtimes(presets);
    for (guint i = 0; i < runtimes->len; i++) {
        Runtime runtime = g_array_index(runtimes, Runtime, i);
        const Toml *programs = toml_get(runtime.variant, "programs");
        for (guint j = 0; programs && j < programs->items->len; j++)
            if (g_pattern_match_simple(((const Toml *)programs->items->pdata[j])->text, name))
                return runtime;
    }
    return (Runtime){0};
}
