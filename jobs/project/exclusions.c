#include "jobs/project/exclusions.h"

#include "base/list.h"
#include "base/process.h"
#include "base/text.h"
#include "jobs/project/test_group.h"

void exclusion_free(Exclusion *exclusion)
{
    g_strfreev(exclusion->tests);
    g_strfreev(exclusion->configs);
    g_strfreev(exclusion->flavours);
    g_free(exclusion);
}

/* Refuses a name with no wildcard that KNOWN lacks: it would exclude nothing. */
static bool check_known(const Toml *rule, const char *key, GPtrArray *known, GError **error)
{
    g_autoptr(GPtrArray) items = NULL;
    if (!toml_items(rule, key, &items, error))
        return false;
    each_in (const Toml, item, items) {
        const char *const *names = list_strings(known);
        if (strpbrk(item->text, "*?[") || text_index(item->text, names, known->len) >= 0)
            continue;
        g_autofree char *near = text_suggest(item->text, names);
        return toml_fail(item, error, "unknown %s '%s'%s", key, item->text, near);
    }
    return true;
}

static bool check_excluded_names(const Definitions *definitions, const GPtrArray *test_groups,
                                 const Toml *rule, GError **error)
{
    g_autoptr(GPtrArray) flavours = g_ptr_array_new();
    each_in (const Flavour, flavour, definitions->flavours)
        g_ptr_array_add(flavours, flavour->name);

    g_autoptr(GPtrArray) tests = g_ptr_array_new();
    bool all_listed = true;
    each_in (const TestGroup, group, test_groups) {
        g_ptr_array_add(tests, group->name);
        all_listed = all_listed && !group->globs && !test_group_finds_tests(group);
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

bool exclusions_read(const Definitions *definitions, const GPtrArray *test_groups, const Toml *root,
                     GPtrArray *exclusions, GError **error)
{
    g_autoptr(GPtrArray) rules = NULL;
    const Toml *list = toml_get(toml_get(root, "matrix"), "exclude");
    if (!fields_check_count(list, error) || !toml_tables(list, NULL, &rules, error))
        return false;

    each_in (const Toml, rule, rules) {
        Exclusion *exclusion = g_new0(Exclusion, 1);
        exclusion->archs = ARCHS_ALL;
        g_ptr_array_add(exclusions, exclusion);
        if (!rule->items->len)
            return toml_fail(rule, error, "this would exclude every cell; name what to leave out");
        if (!toml_only(rule, STRINGS("test", "arch", "config", "flavour"), error) ||
            !fields_archs(rule, "arch", &exclusion->archs, error) ||
            !toml_texts(rule, "test", &exclusion->tests, error) ||
            !toml_texts(rule, "config", &exclusion->configs, error) ||
            !toml_texts(rule, "flavour", &exclusion->flavours, error) ||
            !check_excluded_names(definitions, test_groups, rule, error))
            return false;
    }
    return true;
}
