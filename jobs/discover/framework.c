#include "jobs/discover/framework.h"

#include "base/list.h"
#include "base/process.h"
#include "base/resources.h"
#include "base/text.h"
#include "base/toml_parse.h"
#include "jobs/linkage.h"

struct FrameworkChoice {
    Toml *built_in;
    GPtrArray *frameworks;
    bool automatic;
};

static void framework_free(Framework *framework)
{
    g_free(framework->name);
    g_strfreev(framework->markers);
    g_strfreev(framework->list);
    g_strfreev(framework->list_command);
    g_clear_pointer(&framework->heading, pattern_free);
    g_clear_pointer(&framework->pattern, pattern_free);
    g_clear_pointer(&framework->leave_out, pattern_free);
    g_strfreev(framework->run);
    g_free(framework->separator);
    g_free(framework->escape);
    g_free(framework);
}

static bool read_pattern(const Toml *table, const char *key, Pattern **pattern, GError **error)
{
    g_autofree char *source = NULL;
    if (!toml_text(table, key, &source, error))
        return false;
    return !source || (*pattern = pattern_new(source, error)) ||
           toml_locate(toml_get(table, key), error);
}

static bool add_framework(FrameworkChoice *choice, const Toml *table, GError **error)
{
    Framework *framework = g_new0(Framework, 1);
    g_ptr_array_add(choice->frameworks, framework);
    framework->run = g_strdupv((GStrv)STRINGS("{case}"));
    framework->settings = toml_get(table, "settings");
    if (!toml_get(table, "pattern"))
        framework->pattern = pattern_new("^\\s*(\\S.*?)\\s*$", NULL);
    return toml_text(table, "name", &framework->name, error) &&
           toml_texts(table, "markers", &framework->markers, error) &&
           toml_texts(table, "list", &framework->list, error) &&
           toml_texts(table, "list_command", &framework->list_command, error) &&
           toml_bool(table, "any_status", &framework->any_status, error) &&
           read_pattern(table, "heading", &framework->heading, error) &&
           read_pattern(table, "pattern", &framework->pattern, error) &&
           read_pattern(table, "leave_out", &framework->leave_out, error) &&
           toml_texts(table, "run", &framework->run, error) &&
           toml_text(table, "separator", &framework->separator, error) &&
           toml_bool(table, "repeat", &framework->repeat, error) &&
           toml_text(table, "escape", &framework->escape, error) &&
           toml_bool(table, "replaces_paths", &framework->replaces_paths, error);
}

static bool read_own(FrameworkChoice *choice, const Toml *table, GError **error)
{
    if (!toml_only(table,
                   STRINGS("list", "list_command", "heading", "pattern", "leave_out", "run",
                           "separator", "repeat"),
                   error) ||
        !add_framework(choice, table, error))
        return false;
    const Framework *framework = choice->frameworks->pdata[0];
    GStrv listing = framework->list ?: framework->list_command;
    g_autofree char *run = g_strjoinv(" ", framework->run);
    if (!listing || !*listing || (framework->list && framework->list_command))
        return toml_fail(table, error, "'cases' needs one of 'list' and 'list_command'");
    return strstr(run, "{case}") ||
           toml_fail(toml_get(table, "run"), error, "'run' has no {case}, so it would choose none");
}

static bool read_built_in(FrameworkChoice *choice, const Toml *value, GError **error)
{
    const Resource *file = resources_find("jobs/data/frameworks.toml");
    g_autoptr(GPtrArray) tables = NULL;
    if (!(choice->built_in = toml_parse(file->path, file->data, file->size, error)) ||
        !toml_tables(choice->built_in, "framework", &tables, error))
        return false;

    g_autoptr(GPtrArray) names = g_ptr_array_new();
    g_ptr_array_add(names, (char *)"auto");
    each_in (const Toml, table, tables)
        if (!g_ptr_array_find_with_equal_func(names, toml_get(table, "name")->text, g_str_equal,
                                              NULL))
            g_ptr_array_add(names, toml_get(table, "name")->text);
    int index = 0;
    if (!toml_choice(value, NULL, list_strings(names), &index, error))
        return false;
    choice->automatic = index == 0;
    each_in (const Toml, table, tables)
        if ((choice->automatic ||
             g_str_equal(toml_get(table, "name")->text, names->pdata[index])) &&
            !add_framework(choice, table, error))
            return false;
    return true;
}

FrameworkChoice *framework_choice_read(const Toml *value, GError **error)
{
    FrameworkChoice *choice = g_new0(FrameworkChoice, 1);
    choice->frameworks = list_new(framework_free);
    if (!(value->kind == TOML_TABLE ? read_own : read_built_in)(choice, value, error))
        g_clear_pointer(&choice, framework_choice_free);
    return choice;
}

void framework_choice_free(FrameworkChoice *choice)
{
    g_ptr_array_unref(choice->frameworks);
    g_clear_pointer(&choice->built_in, toml_free);
    g_free(choice);
}

bool framework_choice_is_automatic(const FrameworkChoice *choice)
{
    return choice->automatic;
}

const Framework *framework_choose(const FrameworkChoice *choice, const char *path)
{
    const GPtrArray *frameworks = choice->frameworks;
    if (path && frameworks->len > 1 && linkage_is_program(path))
        each_in (const Framework, framework, frameworks)
            if (linkage_holds_any(path, framework->markers))
                return framework;
    return choice->automatic ? NULL : frameworks->pdata[frameworks->len - 1];
}

/* The first group of PATTERN's match in LINE, or all of the match; NULL if there is none. */
static char *capture(const Pattern *pattern, const char *line)
{
    PatternMatch match = {0};
    if (!pattern || !pattern_find(pattern, line, strlen(line), &match))
        return NULL;
    return pattern_text(&match, 1) ?: pattern_text(&match, 0);
}

GStrv framework_read_cases(const Framework *framework, const char *output)
{
    g_autoptr(GStrvBuilder) cases = g_strv_builder_new();
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_auto(GStrv) lines = g_strsplit_set(output, "\r\n", -1);
    g_autofree char *heading = NULL;

    for (char **line = lines; *line; line++) {
        char *new_heading = capture(framework->heading, *line);
        if (new_heading) {
            g_free(heading);
            heading = new_heading;
            continue;
        }
        g_autofree char *own = capture(framework->pattern, *line);
        if (!own || !*own || (framework->heading && !heading))
            continue;
        g_autofree char *name = g_strconcat(heading ?: "", own, NULL);
        g_autofree char *unwanted = capture(framework->leave_out, name);
        if (!unwanted && g_hash_table_add(seen, g_utf8_make_valid(name, -1)))
            g_strv_builder_add(cases, name);
    }
    return g_strv_builder_end(cases);
}

bool framework_takes_many(const Framework *framework)
{
    return framework->separator || framework->repeat;
}

static GStrv escape_cases(const Framework *framework, GStrv cases)
{
    GStrv escaped = g_new0(char *, g_strv_length(cases) + 1);
    for (size_t i = 0; cases[i]; i++) {
        GString *name = g_string_new(NULL);
        for (const char *at = cases[i]; *at; at++) {
            if (framework->escape && strchr(framework->escape, *at))
                g_string_append_c(name, '\\');
            g_string_append_c(name, *at);
        }
        g_string_replace(name, "{seed}", "{{seed}}", 0);
        g_string_replace(name, "{seed_hex}", "{{seed_hex}}", 0);
        escaped[i] = g_string_free(name, FALSE);
    }
    return escaped;
}

GStrv framework_select(const Framework *framework, GStrv cases)
{
    g_auto(GStrv) escaped = escape_cases(framework, cases);
    g_autofree char *joined = g_strjoinv(framework->separator, escaped);
    GStrv values = framework->repeat ? escaped : (char *[]){joined, NULL};

    g_autoptr(GStrvBuilder) arguments = g_strv_builder_new();
    for (char **word_at = framework->run; *word_at; word_at++) {
        for (char **value = values; *value; value++) {
            g_autoptr(GString) word = g_string_new(*word_at);
            guint filled = g_string_replace(word, "{case}", *value, 0);
            g_strv_builder_add(arguments, word->str);
            if (!filled)
                break;
        }
    }
    return g_strv_builder_end(arguments);
}
