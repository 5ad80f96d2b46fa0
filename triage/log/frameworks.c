#include "triage/log/frameworks.h"

#include "base/list.h"
#include "base/resources.h"
#include "base/toml_parse.h"

static const char *const pattern_keys[FRAMEWORK_PATTERN_COUNT] = {
    "failed", "start", "heading", "list", "end", "summary", "quote", "empty", "tested", "excused"};

static bool read_framework(const Toml *table, Framework *framework, GError **error)
{
    for (int i = 0; i < FRAMEWORK_PATTERN_COUNT; i++)
        if (!toml_text(table, pattern_keys[i], &framework->sources[i], error))
            return false;
    const Toml *codes = toml_get(table, "empty_codes");
    for (guint i = 0; codes && i < codes->items->len; i++)
        framework->empty_codes |= 1ULL << (int)((const Toml *)codes->items->pdata[i])->number;
    return toml_texts(table, "trigger", &framework->triggers, error) &&
           toml_bool(table, "runs_programs", &framework->runs_programs, error) &&
           toml_bool(table, "text_comes_first", &framework->text_comes_first, error) &&
           toml_bool(table, "nests", &framework->nests, error) &&
           toml_bool(table, "needs_summary", &framework->needs_summary, error) &&
           toml_bool(table, "last_resort", &framework->last_resort, error);
}

/* The table is part of the program, so a mistake in it is a bug. */
static void *read_frameworks(void *unused G_GNUC_UNUSED)
{
    g_autoptr(GError) error = NULL;
    const Resource *file = resources_find("triage/data/frameworks.toml");
    g_autoptr(Toml) document = toml_parse(file->path, file->data, file->size, &error);
    g_assert_no_error(error);
    GPtrArray *frameworks = g_ptr_array_new();
    each_in (const Toml, table, toml_get(document, "framework")->items) {
        Framework *framework = g_new0(Framework, 1);
        g_ptr_array_add(frameworks, framework);
        read_framework(table, framework, &error);
        g_assert_no_error(error);
    }
    return frameworks;
}

const GPtrArray *frameworks_get(void)
{
    static GOnce once = G_ONCE_INIT;
    return g_once(&once, read_frameworks, NULL);
}

bool framework_find(Framework *framework, FrameworkPattern which, const char *text, size_t size,
                    FrameworkMatch *found)
{
    if (!framework->sources[which])
        return false;
    Pattern **pattern = &framework->patterns[which];
    if (g_once_init_enter(pattern)) {
        g_autoptr(GError) error = NULL;
        g_autofree char *source = g_strdup_printf(
            "(?J)%s(?:%s)", which <= FRAMEWORK_SUMMARY ? "\\A" : "", framework->sources[which]);
        Pattern *compiled = pattern_new(source, &error);
        g_assert_no_error(error);
        g_once_init_leave(pattern, compiled);
    }
    if (found)
        found->pattern = *pattern;
    return pattern_find(*pattern, text, size, found ? &found->match : NULL);
}

char *framework_group(const FrameworkMatch *found, const char *name)
{
    g_autofree char *text = pattern_named_text(found->pattern, &found->match, name);
    if (!text)
        return NULL;
    char *to = text;
    for (const char *at = g_strstrip(text); *at; at++)
        if (!g_ascii_isspace(*at) || !g_ascii_isspace(at[1]))
            *to++ = g_ascii_isspace(*at) ? ' ' : *at;
    return g_utf8_make_valid(text, to - text);
}
