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

/* NAME may be ignored by its own name, or by that of any test that it is part of. A shard comes and
 * goes with the number of shards. */
static bool would_list(const TestGroup *group, const char *name)
{
    if (group->shards || strstr(name, "/" SHARD_PREFIX) || g_str_has_suffix(name, "/*") ||
        g_str_equal(name, group->command[0]))
        return false;
    for (const char *start = name; group->ignore && start; start = strchr(start + 1, '/')) {
        const char *own = start + (*start == '/');
        g_autofree char *first = g_strndup(own, strcspn(own, "/"));
        if (fields_match_globs(group->ignore, own) || fields_match_globs(group->ignore, first))
            return false;
    }
    return true;
}

/* Whether GROUP would have a test called NAME if its file existed. If not, the user has taken the
 * test out of farm.toml. */
static bool would_find(const TestGroup *group, const Product *product, const char *name)
{
    g_autofree char *prefix = g_strconcat(group->name, *group->name ? "/" : "", NULL);
    if (test_group_finds_tests(group) && !group->globs)
        return g_str_has_prefix(name, prefix) && would_list(group, name);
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
    g_autoptr(GHashTable) present =
        earlier ? matrix_test_names(farm->project, product->variant, &product->files, error) : NULL;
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
