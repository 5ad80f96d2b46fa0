#include "jobs/project/fields.h"

#include <fnmatch.h>

#include "base/list.h"

enum {
    NAME_LIMIT = 1024,
    MEMBER_LIMIT = 1000,
};

bool fields_archs(const Toml *table, const char *key, ArchSet *set, GError **error)
{
    const Toml *value = toml_get(table, key);
    g_autoptr(GPtrArray) items = NULL;
    if (!value)
        return true;
    if (!toml_items(value, NULL, &items, error))
        return false;

    *set = 0;
    each_in (const Toml, item, items) {
        Arch arch;
        if (g_ascii_strcasecmp(item->text, "all") == 0)
            *set = ARCHS_ALL;
        else if (arch_parse(item->text, &arch, error))
            *set |= ARCH_BIT(arch);
        else
            return toml_locate(item, error);
    }
    return *set || toml_fail(value, error, "'%s' is empty; name an architecture", value->key);
}

bool fields_for_arch(const Toml *table, const char *key, Arch arch, const Toml **value,
                     GError **error)
{
    const Toml *given = toml_get(table, key);
    *value = given;
    if (!given || given->kind != TOML_TABLE)
        return true;

    const Toml *otherwise = toml_get(given, "default");
    ArchSet seen = 0;
    *value = otherwise;
    each_in (const Toml, member, given->items) {
        Arch named;
        if (member == otherwise)
            continue;
        if (!arch_parse(member->key, &named, error))
            return toml_locate(member, error);
        if (seen & ARCH_BIT(named))
            return toml_fail(member, error, "%s is given twice; keep one", arch_name(named));
        seen |= ARCH_BIT(named);
        if (named == arch)
            *value = member;
    }
    return true;
}

bool fields_words(const Toml *table, const char *key, GStrv *words, GError **error)
{
    const Toml *value = toml_get(table, key);
    if (!value || value->kind != TOML_STRING)
        return toml_texts(value, NULL, words, error);

    g_clear_pointer(words, g_strfreev);
    return g_shell_parse_argv(value->text, NULL, words, NULL) ||
           toml_fail(value, error, "'%s' is empty or has an unclosed quote", value->key);
}

bool fields_extend_list(const Toml *table, const char *key, GStrv *list, GError **error)
{
    g_auto(GStrv) more = NULL;
    if (!toml_texts(table, key, &more, error))
        return false;
    if (more && !*more)
        g_clear_pointer(list, g_strfreev);
    fields_append(list, more);
    return true;
}

bool fields_weight(const Toml *table, double *weight, GError **error)
{
    return toml_number(table, "weight", 0.001, 1000, weight, error);
}

bool fields_check_name(const Toml *value, const char *name, GError **error)
{
    if (!*name || strlen(name) > NAME_LIMIT)
        return toml_fail(value, error, "a name must have from 1 to %d bytes", NAME_LIMIT);
    for (const char *at = name; *at; at++)
        if (g_ascii_iscntrl(*at))
            return toml_fail(value, error, "a name cannot hold control characters; take them out");
    return true;
}

bool fields_check_count(const Toml *value, GError **error)
{
    return !value || !value->items || value->items->len <= MEMBER_LIMIT ||
           toml_fail(value, error, "'%s' may have at most %d members", value->key, MEMBER_LIMIT);
}

bool fields_check_names(const Toml *table, GError **error)
{
    if (!fields_check_count(table, error))
        return false;
    each_in (const Toml, member, table->items) {
        if (!fields_check_name(member, member->key, error))
            return false;
        if (member->kind != TOML_TABLE)
            return toml_fail(member, error, "'%s' must be in a named table, such as [%s.NAME]",
                             member->key, table->key);
        if (toml_get(table, member->key) != member)
            return toml_fail(member, error, "'%s' is too like '%s'; rename one", member->key,
                             toml_get(table, member->key)->key);
    }
    return true;
}

void fields_append(GStrv *list, GStrv more)
{
    guint size = *list ? g_strv_length(*list) : 0;
    guint added = more ? g_strv_length(more) : 0;
    *list = g_renew(char *, *list, size + added + 1);
    for (guint i = 0; i < added; i++)
        (*list)[size + i] = g_strdup(more[i]);
    (*list)[size + added] = NULL;
}

bool fields_match_globs(GStrv globs, const char *name)
{
    for (; *globs; globs++)
        if (g_str_equal(*globs, name) || fnmatch(*globs, name, FNM_CASEFOLD) == 0)
            return true;
    return false;
}
