#include "controller/search/vanished_tests.h"

#include <fnmatch.h>

#include "base/list.h"
#include "base/log.h"
#include "controller/store/history.h"
#include "jobs/file_glob.h"
#include "jobs/project/fields.h"
#include "jobs/project/test_group.h"

enum {
    MOST_ANNOUNCED = 20
};

/* The names of the tests that the project has in PRODUCT, on any architecture and in any config. */
static GHashTable *present_tests(const Project *project, const Product *product, GError **error)
{
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    each_in (TestGroup, group, project->test_groups) {
        Placeholders values = test_group_placeholders(group, product->variant, &product->files);
        g_autoptr(GPtrArray) tests = test_group_tests(group, &values, error);
        if (!tests)
            return NULL;
        each_in (const GroupTest, test, tests)
            g_hash_table_add(names, test->test.name);
    }
    return g_steal_pointer(&names);
}

/* Whether GROUP would have a test called NAME if its file existed. If not, the user has taken the
 * test out of farm.toml. */
static bool would_find(const TestGroup *group, const Product *product, const char *name)
{
    g_autofree char *prefix = g_strconcat(group->name, *group->name ? "/" : "", NULL);
    if (!group->globs || !g_str_has_prefix(name, prefix) || g_str_equal(name, group->globs[0]))
        return false;
    const char *file = name + strlen(prefix);
    Placeholders values = test_group_placeholders(group, product->variant, &product->files);
    for (char **glob = group->globs; *glob; glob++) {
        g_autofree char *filled = placeholders_fill(&values, *glob + file_glob_fixed_size(*glob));
        g_autoptr(GString) pattern = g_string_new(filled);
        int flags = g_string_replace(pattern, "**/", "*", 0) ? 0 : FNM_PATHNAME;
        if (fnmatch(pattern->str, file, flags) == 0)
            return !group->ignore || !fields_match_globs(group->ignore, file);
    }
    return false;
}

static bool is_still_expected(const Project *project, const Product *product,
                              const CellFilter *filter, const char *name)
{
    GStrv chosen = filter->tests && *filter->tests ? filter->tests : NULL;
    each_in (const TestGroup, group, project->test_groups)
        if (would_find(group, product, name) && (!chosen || fields_match_globs(chosen, name) ||
                                                 fields_match_globs(chosen, group->name)))
            return true;
    return false;
}

bool vanished_tests_note(Farm *farm, const Product *product, const CellFilter *filter,
                         GError **error)
{
    g_auto(GStrv) earlier = store_expected_tests(farm->store, product->variant, error);
    g_autoptr(GHashTable) present = earlier ? present_tests(farm->project, product, error) : NULL;
    if (!present)
        return false;

    g_autoptr(GPtrArray) vanished = g_ptr_array_new();
    for (char **name = earlier; *name; name++) {
        if (g_hash_table_contains(present, *name) ||
            !is_still_expected(farm->project, product, filter, *name))
            continue;
        g_ptr_array_add(vanished, *name);
        if (vanished->len <= MOST_ANNOUNCED)
            log_notice("Not tested: %s on %s " VANISHED, *name, arch_name(product->variant.arch));
    }
    return !vanished->len || store_set_vanished(farm->store, product->variant, vanished, error);
}
