#include "jobs/project/configs.h"

#include "base/list.h"
#include "base/process.h"
#include "base/text.h"
#include "jobs/project/fields.h"

enum {
    PART_LIMIT = 64, /* Definitions that go into one config. */
};

struct Configs {
    const Presets *presets;
    GPtrArray *definitions; /* Toml, the user's first. */
    GMutex lock;
    GHashTable *made; /* Lower-case name -> Config */
};

/* A config being put together. */
typedef struct {
    const Configs *configs;
    GStrv env;
    GStrv default_env; /* From `default_env`: used unless some `env` sets the variable. */
    GStrv args;
    double weight;
    GPtrArray *used;      /* Toml: the definitions added so far. */
    GPtrArray *extending; /* Toml: those whose `extends` is being read. */
} ConfigDraft;

static void draft_clear(ConfigDraft *draft)
{
    g_strfreev(draft->env);
    g_strfreev(draft->default_env);
    g_strfreev(draft->args);
    g_ptr_array_unref(draft->used);
    g_ptr_array_unref(draft->extending);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ConfigDraft, draft_clear)

static void config_free(Config *config)
{
    g_free(config->name);
    g_strfreev(config->env);
    g_strfreev(config->args);
    g_strfreev(config->variables);
    g_strfreev(config->programs);
    g_strfreev(config->runtimes);
    g_free(config);
}

/* The definition with the longest name that starts NAME, since names may hold _ too. One whose
 * `extends` is being read is skipped, which lets [config.jitstress2] extend the preset that it
 * replaces. */
static const Toml *find_part(const ConfigDraft *draft, const char *name)
{
    const Toml *best = NULL;
    each_in (const Toml, definition, draft->configs->definitions) {
        size_t size = strlen(definition->key);
        if (g_ascii_strncasecmp(name, definition->key, size) == 0 &&
            (!name[size] || (name[size] == '_' && name[size + 1])) &&
            (!best || size > strlen(best->key)) &&
            !g_ptr_array_find(draft->extending, definition, NULL))
            best = definition;
    }
    return best;
}

static bool refuse_part(const ConfigDraft *draft, const char *name, const char *rest,
                        GError **error)
{
    g_autoptr(GPtrArray) known = g_ptr_array_new();
    each_in (const Toml, definition, draft->configs->definitions)
        g_ptr_array_add(known, definition->key);

    g_autofree char *part = g_strndup(rest, strcspn(rest, "_"));
    each_in (const Toml, extending, draft->extending)
        if (g_ascii_strcasecmp(extending->key, rest) == 0 ||
            g_ascii_strcasecmp(extending->key, part) == 0)
            return error_usage(error, "config '%s' extends itself; break the circle",
                               extending->key);

    g_autofree char *near = text_suggest(rest, list_strings(known));
    g_autofree char *near_part = text_suggest(part, list_strings(known));
    const char *word = *near || !*near_part ? rest : part;
    const char *advice = *near ? near : near_part;
    if (!*advice)
        advice = "; define it in a [config.NAME] table, or see `farm presets`";
    if (g_str_equal(word, name))
        return error_usage(error, "unknown config '%s'%s", name, advice);
    return error_usage(error, "unknown config '%s' in '%s'%s", word, name, advice);
}

static bool read_env(const ConfigDraft *draft, const Toml *definition, const char *key, GStrv *env,
                     GError **error)
{
    g_auto(GStrv) given = NULL;
    if (!toml_env(definition, key, &given, error))
        return false;
    g_auto(GStrv) modern = NULL;
    for (char **setting = given; setting && *setting; setting++) {
        g_auto(GStrv) pair = g_strsplit(*setting, "=", 2);
        g_autofree char *name = presets_modern_name(draft->configs->presets, pair[0]);
        modern = g_environ_setenv(modern, name, pair[1], TRUE);
    }
    presets_merge(draft->configs->presets, env, modern);
    return true;
}

static bool add_by_name(ConfigDraft *draft, const char *name, const Toml *place, GError **error);

static bool add_definition(ConfigDraft *draft, const Toml *definition, GError **error)
{
    if (g_ptr_array_find(draft->used, definition, NULL))
        return true;
    if (draft->used->len == PART_LIMIT)
        return toml_fail(definition, error, "a config may be made of at most %d others",
                         PART_LIMIT);
    g_ptr_array_add(draft->used, (Toml *)definition);

    g_autoptr(GPtrArray) bases = NULL;
    if (!toml_only(definition, STRINGS("env", "default_env", "args", "extends", "weight"), error) ||
        !toml_items(definition, "extends", &bases, error))
        return false;
    g_ptr_array_add(draft->extending, (Toml *)definition);
    each_in (const Toml, base, bases)
        if (!add_by_name(draft, base->text, base, error))
            return false;
    g_ptr_array_remove(draft->extending, (Toml *)definition);

    g_auto(GStrv) args = NULL;
    if (!read_env(draft, definition, "env", &draft->env, error) ||
        !read_env(draft, definition, "default_env", &draft->default_env, error) ||
        !fields_words(definition, "args", &args, error) ||
        !fields_weight(definition, &draft->weight, error))
        return false;
    fields_append(&draft->args, args);
    return true;
}

/* Refuses a joined name whose parts set one variable differently. One part would have no effect,
 * yet be reported as tested. */
static bool check_conflicts(const ConfigDraft *draft, GStrv before, const char *name,
                            GError **error)
{
    for (; before && *before; before++) {
        g_auto(GStrv) pair = g_strsplit(*before, "=", 2);
        const char *now = g_environ_getenv(draft->env, pair[0]);
        if (!presets_separator(draft->configs->presets, pair[0]) && !g_str_equal(now, pair[1]))
            return error_usage(error, "'%s' sets %s to both %s and %s; list its parts separately",
                               name, pair[0], pair[1], now);
    }
    return true;
}

/* PLACE is where NAME was written, or NULL. */
static bool add_by_name(ConfigDraft *draft, const char *name, const Toml *place, GError **error)
{
    const char *rest = name;
    do {
        const Toml *part = find_part(draft, rest);
        g_auto(GStrv) before = rest == name ? NULL : g_strdupv(draft->env);
        if (part && !add_definition(draft, part, error))
            return false;
        if (part ? !check_conflicts(draft, before, name, error)
                 : !refuse_part(draft, name, rest, error))
            return place && toml_locate(place, error);
        rest += strlen(part->key);
    } while (*rest++);
    return true;
}

/* NAME as its definitions spell it. */
static char *canonical_name(const ConfigDraft *draft, const char *name)
{
    char *spelled = g_strdup(name);
    for (char *rest = spelled; *rest; rest += *rest == '_') {
        const char *part = find_part(draft, rest)->key;
        rest = mempcpy(rest, part, strlen(part));
    }
    return spelled;
}

static GStrv list_variables(const ConfigDraft *draft)
{
    GStrv names = g_strdupv(draft->env);
    for (char **name = names; name && *name; name++)
        *strchr(*name, '=') = '\0';
    return names;
}

static void list_runtimes(const ConfigDraft *draft, Config *config)
{
    each_in (const Toml, root, presets_files(draft->configs->presets)) {
        bool is_used = false;
        each_in (const Toml, definition, draft->used)
            is_used |= g_ptr_array_find(toml_get(root, "config")->items, definition, NULL) &&
                       definition->items->len;
        if (!is_used)
            continue;
        fields_extend_list(toml_get(root, "identity"), "name", &config->runtimes, NULL);
        fields_extend_list(toml_get(root, "identity"), "programs", &config->programs, NULL);
    }
}

static Config *make(const Configs *configs, const char *name, const Toml *place, GError **error)
{
    g_auto(ConfigDraft) draft = {configs, .weight = 1, .used = g_ptr_array_new(),
                                 .extending = g_ptr_array_new()};
    if (!add_by_name(&draft, name, place, error))
        return NULL;

    Config *config = g_new0(Config, 1);
    config->name = canonical_name(&draft, name);
    config->env = g_strdupv(draft.env) ?: g_new0(char *, 1);
    config->args = g_strdupv(draft.args) ?: g_new0(char *, 1);
    config->variables = list_variables(&draft);
    list_runtimes(&draft, config);
    config->weight = draft.weight;
    for (char **setting = draft.default_env; setting && *setting; setting++) {
        g_auto(GStrv) pair = g_strsplit(*setting, "=", 2);
        config->env = g_environ_setenv(config->env, pair[0], pair[1], FALSE);
    }
    return config;
}

static const Config *get(Configs *configs, const char *name, const Toml *place, GError **error)
{
    g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&configs->lock);
    g_autofree char *key = g_strstrip(g_ascii_strdown(name, -1));
    g_autofree char *trimmed = g_strstrip(g_strdup(name));
    Config *config = g_hash_table_lookup(configs->made, key);
    if (!config && (config = make(configs, trimmed, place, error)))
        g_hash_table_insert(configs->made, g_steal_pointer(&key), config);
    return config;
}

const Config *configs_get(Configs *configs, const char *name, GError **error)
{
    return get(configs, name, NULL, error);
}

bool configs_read_list(Configs *configs, const Toml *table, const char *key, GPtrArray **list,
                       GError **error)
{
    const Toml *value = toml_get(table, key);
    g_autoptr(GPtrArray) items = NULL;
    if (!value)
        return true;
    if (!fields_check_count(value, error) || !toml_items(value, NULL, &items, error))
        return false;
    if (!items->len)
        return toml_fail(value, error, "'%s' is empty; \"normal\" is the config with no stress",
                         key);

    g_clear_pointer(list, g_ptr_array_unref);
    *list = g_ptr_array_new();
    each_in (const Toml, item, items) {
        const Config *config = get(configs, item->text, item, error);
        if (!config)
            return false;
        if (!g_ptr_array_find(*list, config, NULL))
            g_ptr_array_add(*list, (Config *)config);
    }
    return true;
}

static bool check_own(Configs *configs, const Toml *own, GError **error)
{
    if (!fields_check_names(own, error))
        return false;
    each_in (const Toml, definition, own->items)
        if (!get(configs, definition->key, definition, error))
            return false;
    return true;
}

Configs *configs_new(const Presets *presets, const Toml *own, GError **error)
{
    Configs *configs = g_new0(Configs, 1);
    configs->presets = presets;
    configs->definitions = g_ptr_array_new();
    configs->made =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)config_free);
    g_mutex_init(&configs->lock);

    if (own)
        g_ptr_array_extend(configs->definitions, own->items, NULL, NULL);
    each_in (const Toml, root, presets_files(presets))
        g_ptr_array_extend(configs->definitions, toml_get(root, "config")->items, NULL, NULL);

    if (own && !check_own(configs, own, error))
        g_clear_pointer(&configs, configs_free);
    return configs;
}

void configs_free(Configs *configs)
{
    g_hash_table_unref(configs->made);
    g_ptr_array_unref(configs->definitions);
    g_mutex_clear(&configs->lock);
    g_free(configs);
}
