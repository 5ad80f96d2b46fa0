#include "base/toml.h"

#include <math.h>

#include "base/list.h"
#include "base/text.h"
#include "base/units.h"

void toml_free(Toml *root)
{
    if (root->items)
        g_ptr_array_unref(root->items);
    g_free(root->key);
    g_free(root->text);
    g_free(root);
}

static char fold(char c)
{
    return c == '-' ? '_' : g_ascii_tolower(c);
}

static bool same_key(const char *a, const char *b)
{
    while (*a && fold(*a) == fold(*b))
        a++, b++;
    return !*a && !*b;
}

const Toml *toml_get(const Toml *table, const char *key)
{
    if (!table || !key)
        return table;
    if (table->kind != TOML_TABLE)
        return NULL;
    each_in (const Toml, member, table->items)
        if (same_key(member->key, key))
            return member;
    return NULL;
}

void toml_prefix_error(const Toml *value, GError **error)
{
    if (error && *error)
        (*error)->code = ERROR_USAGE;
    g_prefix_error(error, "%s:%d:%d: ", value->file, value->place.line, value->place.column);
}

void toml_format_error(const Toml *value, GError **error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_propagate_error(error, g_error_new_valist(FARM_ERROR, ERROR_USAGE, format, arguments));
    va_end(arguments);
    toml_prefix_error(value, error);
}

static bool wrong_kind(const Toml *value, const char *wanted, GError **error)
{
    static const char *const kinds[] = {
        [TOML_TABLE] = "a table",    [TOML_ARRAY] = "a list",     [TOML_STRING] = "text",
        [TOML_INTEGER] = "a number", [TOML_FLOAT] = "a fraction", [TOML_BOOLEAN] = "true or false",
        [TOML_DATE] = "a date",
    };
    return toml_fail(value, error, "'%s' must be %s, not %s", value->key, wanted,
                     kinds[value->kind]);
}

/* A suggestion if one is near, or else all the choices. */
static char *suggest_choice(const char *word, const char *const *choices)
{
    g_autofree char *near = text_suggest(word, choices);
    g_autofree char *all = g_strjoinv(", ", (GStrv)choices);
    return *near ? g_steal_pointer(&near) : g_strconcat("; choose from ", all, NULL);
}

bool toml_only(const Toml *table, const char *const *keys, GError **error)
{
    if (!table)
        return true;
    if (table->kind != TOML_TABLE)
        return wrong_kind(table, "a table", error);

    each_in (const Toml, member, table->items) {
        Toml at_key = {.file = member->file, .place = member->key_place};
        const char *const *key = keys;
        while (*key && !same_key(*key, member->key))
            key++;
        if (!*key) {
            g_autofree char *advice = suggest_choice(member->key, keys);
            return toml_fail(&at_key, error, "unknown key '%s'%s", member->key, advice);
        }
        if (toml_get(table, *key) != member)
            return toml_fail(&at_key, error, "'%s' is given twice; keep one", *key);
    }
    return true;
}

bool toml_require(const Toml *table, const char *key, GError **error)
{
    return !table || toml_get(table, key) ||
           toml_fail(table, error, "this '%s' has no '%s'; add one", table->key, key);
}

bool toml_table(const Toml *table, const char *key, const Toml **found, GError **error)
{
    const Toml *value = toml_get(table, key);
    if (value && value->kind != TOML_TABLE)
        return wrong_kind(value, "a table", error);
    *found = value ?: *found;
    return true;
}

static GPtrArray *as_list(const Toml *value)
{
    GPtrArray *items = g_ptr_array_new();
    if (value && value->kind == TOML_ARRAY)
        g_ptr_array_extend(items, value->items, NULL, NULL);
    else if (value)
        g_ptr_array_add(items, (Toml *)value);
    return items;
}

bool toml_tables(const Toml *table, const char *key, GPtrArray **items, GError **error)
{
    *items = as_list(toml_get(table, key));
    each_in (const Toml, item, *items)
        if (item->kind != TOML_TABLE)
            return wrong_kind(item, "a table", error);
    return true;
}

static bool check_text(const Toml *value, GError **error)
{
    return (value->text && value->kind != TOML_BOOLEAN) ||
           wrong_kind(value, "text in quotes", error);
}

bool toml_items(const Toml *table, const char *key, GPtrArray **items, GError **error)
{
    *items = as_list(toml_get(table, key));
    each_in (const Toml, item, *items)
        if (!check_text(item, error))
            return false;
    return true;
}

bool toml_text(const Toml *table, const char *key, char **text, GError **error)
{
    const Toml *value = toml_get(table, key);
    if (!value)
        return true;
    if (!check_text(value, error))
        return false;
    g_free(*text);
    *text = g_strdup(value->text);
    return true;
}

bool toml_texts(const Toml *table, const char *key, GStrv *texts, GError **error)
{
    if (!toml_get(table, key))
        return true;
    g_autoptr(GPtrArray) items = NULL;
    if (!toml_items(table, key, &items, error))
        return false;

    g_autoptr(GStrvBuilder) list = g_strv_builder_new();
    each_in (const Toml, item, items)
        g_strv_builder_add(list, item->text);
    g_strfreev(*texts);
    *texts = g_strv_builder_end(list);
    return true;
}

bool toml_path(const Toml *table, const char *key, const char *folder, char **path, GError **error)
{
    const Toml *value = toml_get(table, key);
    if (!value)
        return true;
    if (!check_text(value, error))
        return false;
    if (!*value->text)
        return toml_fail(value, error, "'%s' is empty; give a path", value->key);

    bool at_home = g_str_has_prefix(value->text, "~/");
    g_free(*path);
    *path = g_canonicalize_filename(value->text + (at_home ? 2 : 0),
                                    at_home ? g_get_home_dir() : folder);
    return true;
}

bool toml_env(const Toml *table, const char *key, GStrv *env, GError **error)
{
    const Toml *value = toml_get(table, key);
    if (!value)
        return true;
    if (value->kind != TOML_TABLE)
        return wrong_kind(value, "a table, as in { NAME = \"value\" }", error);
    if (value->items->len > TOML_VARIABLE_LIMIT)
        return toml_fail(value, error, "'%s' may have at most %d variables", value->key,
                         TOML_VARIABLE_LIMIT);

    each_in (const Toml, member, value->items) {
        if (!*member->key || strchr(member->key, '='))
            return toml_fail(member, error, "'%s' cannot be the name of a variable", member->key);
        if (!member->text)
            return wrong_kind(member, "text or a number", error);
        const char *text = member->text;
        if (member->kind == TOML_BOOLEAN)
            text = member->number != 0 ? "1" : "0";
        *env = g_environ_setenv(*env, member->key, text, TRUE);
    }
    return true;
}

bool toml_choice(const Toml *table, const char *key, const char *const *choices, int *index,
                 GError **error)
{
    const Toml *value = toml_get(table, key);
    if (!value)
        return true;
    if (!check_text(value, error))
        return false;
    for (int i = 0; choices[i]; i++) {
        if (same_key(choices[i], value->text)) {
            *index = i;
            return true;
        }
    }
    g_autofree char *advice = suggest_choice(value->text, choices);
    return toml_fail(value, error, "unknown %s '%s'%s", value->key, value->text, advice);
}

bool toml_bool(const Toml *table, const char *key, bool *flag, GError **error)
{
    const Toml *value = toml_get(table, key);
    if (value && value->kind != TOML_BOOLEAN)
        return wrong_kind(value, "true or false, with no quotes", error);
    *flag = value ? value->number != 0 : *flag;
    return true;
}

static bool is_quoted_number(const Toml *value, double *number)
{
    if (value->kind != TOML_STRING)
        return false;
    char *end = NULL;
    *number = g_ascii_strtod(value->text, &end);
    return end != value->text && !*end;
}

bool toml_number(const Toml *table, const char *key, double least, double most, double *number,
                 GError **error)
{
    const Toml *value = toml_get(table, key);
    if (!value)
        return true;
    double given = value->number;
    if (value->kind != TOML_INTEGER && value->kind != TOML_FLOAT &&
        !is_quoted_number(value, &given))
        return wrong_kind(value, "a number", error);
    if (isnan(given) || given < least || given > most)
        return toml_fail(value, error, "'%s' must be from %.10g to %.10g, not %s", value->key,
                         least, most, value->text);
    *number = given;
    return true;
}

bool toml_int(const Toml *table, const char *key, int least, int most, int *number, GError **error)
{
    const Toml *value = toml_get(table, key);
    double wide = *number;
    if (!toml_number(value, NULL, least, most, &wide, error))
        return false;
    if (value && wide != floor(wide))
        return toml_fail(value, error, "'%s' must be a whole number", value->key);
    *number = (int)wide;
    return true;
}

bool toml_time(const Toml *table, const char *key, Micros *time, GError **error)
{
    const Toml *value = toml_get(table, key);
    return !value || (check_text(value, error) &&
                      (units_parse_time(value->text, time, error) || toml_locate(value, error)));
}

bool toml_size(const Toml *table, const char *key, int64_t *bytes, GError **error)
{
    const Toml *value = toml_get(table, key);
    return !value || (check_text(value, error) &&
                      (units_parse_size(value->text, bytes, error) || toml_locate(value, error)));
}

json_t *toml_to_json(const Toml *value)
{
    if (value->kind == TOML_BOOLEAN)
        return json_boolean(value->number != 0);
    if (value->kind == TOML_INTEGER && fabs(value->number) < 0x1p53)
        return json_integer((json_int_t)value->number);
    if (value->kind == TOML_FLOAT && isfinite(value->number))
        return json_real(value->number);
    if (value->text)
        return json_text(value->text);

    json_t *json = value->kind == TOML_TABLE ? json_object() : json_array();
    each_in (const Toml, item, value->items) {
        if (value->kind == TOML_TABLE)
            json_object_set_new(json, item->key, toml_to_json(item));
        else
            json_array_append_new(json, toml_to_json(item));
    }
    return json;
}
