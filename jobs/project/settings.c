#include "jobs/project/settings.h"

#include "base/list.h"
#include "base/mask.h"
#include "base/pattern.h"
#include "base/units.h"
#include "jobs/project/fields.h"

static bool read_codes(const Toml *layer, const char *key, GArray *codes, GError **error)
{
    g_autoptr(GPtrArray) items = NULL;
    if (!toml_get(layer, key))
        return true;
    if (!toml_items(layer, key, &items, error))
        return false;

    g_array_set_size(codes, items->len);
    for (guint i = 0; i < items->len; i++)
        if (!toml_int(items->pdata[i], NULL, 0, 255, &g_array_index(codes, int, i), error))
            return false;
    return true;
}

/* An empty text clears the value of an earlier layer. */
static bool read_optional(const Toml *layer, const char *key, char **text, GError **error)
{
    if (!toml_text(layer, key, text, error))
        return false;
    if (*text && !**text)
        g_clear_pointer(text, g_free);
    return true;
}

static bool read_rules(const Toml *layer, OutcomeRules *rules, GError **error)
{
    return read_codes(layer, "pass_codes", rules->pass_codes, error) &&
           read_codes(layer, "skip_codes", rules->skip_codes, error) &&
           fields_extend_list(layer, "pass_patterns", &rules->pass_patterns, error) &&
           fields_extend_list(layer, "fail_patterns", &rules->fail_patterns, error) &&
           fields_extend_list(layer, "skip_patterns", &rules->skip_patterns, error) &&
           fields_extend_list(layer, "expected_crashes", &rules->expected_crashes, error) &&
           read_optional(layer, "results", &rules->results, error) &&
           read_optional(layer, "case_pattern", &rules->case_pattern, error);
}

static bool read_size(const Toml *layer, const char *key, int64_t least, int64_t *size,
                      GError **error)
{
    const Toml *value = toml_get(layer, key);
    return !value || (toml_size(value, NULL, size, error) &&
                      (*size >= least ||
                       toml_fail(value, error, "'%s' is under %s; give a unit, as in \"512M\"", key,
                                 units_size(least).text)));
}

static bool read_limits(const Toml *layer, Limits *limits, GError **error)
{
    return read_size(layer, "memory", MIB, &limits->memory, error) &&
           read_size(layer, "output", KIB, &limits->output, error) &&
           read_size(layer, "disk", 64 * KIB, &limits->disk, error) &&
           toml_int(layer, "processes", 1, 1 << 22, &limits->processes, error);
}

static bool read_by_arch(const Toml *layer, const char *key, Arch arch, char **text, GError **error)
{
    const Toml *value = NULL;
    return fields_for_arch(layer, key, arch, &value, error) &&
           read_optional(value, NULL, text, error);
}

bool settings_apply(const Toml *layer, Job *job, GError **error)
{
    return !layer ||
           (read_by_arch(layer, "cpu", job->arch, &job->cpu, error) &&
            read_by_arch(layer, "libvirt_uri", job->arch, &job->libvirt_uri, error) &&
            read_rules(layer, &job->rules, error) && read_limits(layer, &job->limits, error) &&
            toml_text(layer, "folder", &job->folder, error) &&
            fields_extend_list(layer, "pass_env", &job->pass_env, error) &&
            fields_extend_list(layer, "crash_files", &job->crash_files, error));
}

static void replace_codes(GArray *codes, const GArray *given)
{
    if (given)
        g_array_append_vals(g_array_set_size(codes, 0), given->data, given->len);
}

void settings_add_rules(const OutcomeRules *given, OutcomeRules *rules)
{
    replace_codes(rules->pass_codes, given->pass_codes);
    replace_codes(rules->skip_codes, given->skip_codes);
    fields_append(&rules->pass_patterns, given->pass_patterns);
    fields_append(&rules->fail_patterns, given->fail_patterns);
    fields_append(&rules->skip_patterns, given->skip_patterns);
    fields_append(&rules->expected_crashes, given->expected_crashes);
}

static bool check_patterns(const Toml *layer, const char *key, GError **error)
{
    g_autoptr(GPtrArray) items = NULL;
    if (!fields_check_count(toml_get(layer, key), error) || !toml_items(layer, key, &items, error))
        return false;
    each_in (const Toml, item, items) {
        g_autoptr(Pattern) pattern = pattern_new(item->text, error);
        if (!pattern)
            return toml_locate(item, error);
        if (g_str_equal(key, "case_pattern") && *item->text && !strchr(item->text, '('))
            return toml_fail(item, error, "'case_pattern' has no group; put ( ) round the name");
        if (!g_str_equal(key, "case_pattern") && !*item->text)
            return toml_fail(item, error, "an empty pattern matches everything; take it out");
    }
    return true;
}

static bool check_variable_names(const Toml *layer, GError **error)
{
    g_autoptr(GPtrArray) items = NULL;
    if (!toml_items(layer, "pass_env", &items, error))
        return false;
    each_in (const Toml, item, items) {
        if (!*item->text || strpbrk(item->text, "=*$ "))
            return toml_fail(item, error, "'pass_env' takes plain names; values go in 'env'");
        /* A build or an imported log may show the value before any test is given it. */
        mask_add_variable(item->text);
    }
    return true;
}

bool settings_check(const Toml *layer, GError **error)
{
    for (Arch arch = 0; arch < ARCH_COUNT; arch++) {
        g_autoptr(Job) job = job_new();
        job->arch = arch;
        if (!settings_apply(layer, job, error))
            return false;
    }
    g_auto(GStrv) env = NULL;
    g_auto(GStrv) files = NULL;
    return toml_env(layer, "env", &env, error) && toml_texts(layer, "files", &files, error) &&
           check_variable_names(layer, error) && check_patterns(layer, "pass_patterns", error) &&
           check_patterns(layer, "fail_patterns", error) &&
           check_patterns(layer, "skip_patterns", error) &&
           check_patterns(layer, "expected_crashes", error) &&
           check_patterns(layer, "case_pattern", error);
}
