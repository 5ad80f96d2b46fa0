#include "triage/format/formats.h"

#include "base/error.h"
#include "base/list.h"
#include "base/resources.h"
#include "base/text.h"
#include "base/toml.h"
#include "base/toml_parse.h"

enum {
    DEFAULT_UNKNOWN_LINES = 60,
    UNKNOWN_LINES_LIMIT = 100000,
};

static const char *const role_names[] = {"failure", "death", "stack", "hint", NULL};
static const char *const harness_result_names[] = {"case passed", "suite passed", "step passed",
                                                   "run passed",  "step failed",  "failed",
                                                   "expected"};
static const char *const shape_names[SHAPE_COUNT] = {
    "fatal",      "signal",         "alarm",       "exception",  "case",
    "error",      "complaint",      "keywords",    "benign",     "routine_level",
    "prefix",     "place",          "function",    "fact",       "boilerplate",
    "heading",    "failing_thread", "known_frame", "frame_part", "frame_filler",
    "frame_name", "success",        "dump",        "record",     "test_start"};
static const char *const format_keys[] = {
    "name",         "kind",        "role",     "trigger",      "start",
    "lines",        "frames",      "patience", "text_follows", "outermost_first",
    "from_handler", "needs_stack", "is_vague", "before",       NULL};

bool log_formats_compile(const LogFormats *formats, GError **error)
{
    each_in (LogRule, rule, formats->rules)
        if (!log_rule_compile(rule, error))
            return false;
    return true;
}

/* A key that holds one string or a list of them. */
static GPtrArray *strings_of(const json_t *value)
{
    GPtrArray *strings = g_ptr_array_new();
    if (json_is_string(value))
        g_ptr_array_add(strings, (char *)json_string_value(value));
    for (size_t i = 0; i < json_array_size(value); i++)
        if (json_is_string(json_array_get(value, i)))
            g_ptr_array_add(strings, (char *)json_string_value(json_array_get(value, i)));
    return strings;
}

static LogRule *add_rule(LogFormats *formats, const char *source, const char *trigger)
{
    LogRule *rule = log_rule_new(source, trigger);
    g_ptr_array_add(formats->rules, rule);
    return rule;
}

static GPtrArray *add_rules(LogFormats *formats, const json_t *value)
{
    g_autoptr(GPtrArray) sources = strings_of(value);
    GPtrArray *rules = g_ptr_array_new();
    each_in (const char, source, sources)
        g_ptr_array_add(rules, add_rule(formats, source, NULL));
    return rules;
}

/* TEXT names a group of built-in patterns, or else is a pattern. */
static void add_group_or_rule(LogFormats *formats, GHashTable *groups, const char *text,
                              GPtrArray *rules)
{
    GPtrArray *group = g_hash_table_lookup(groups, text);
    if (group)
        g_ptr_array_extend(rules, group, NULL, NULL);
    else
        g_ptr_array_add(rules, add_rule(formats, text, NULL));
}

static GPtrArray *add_frame_rules(LogFormats *formats, GHashTable *groups, const json_t *value)
{
    g_autoptr(GPtrArray) texts = strings_of(value);
    GPtrArray *rules = g_ptr_array_new();
    if (!value)
        g_ptr_array_add(texts, (char *)"native");
    each_in (const char, text, texts)
        add_group_or_rule(formats, groups, text, rules);
    return rules;
}

/* From a group's name to its Rules. */
static GHashTable *read_frame_groups(LogFormats *formats)
{
    GHashTable *groups =
        g_hash_table_new_full(g_str_hash, g_str_equal, NULL, (GDestroyNotify)g_ptr_array_unref);
    size_t i;
    json_t *table;
    json_array_foreach (json_object_get(formats->built_in, "frame"), i, table) {
        LogRule *rule =
            add_rule(formats, json_get_text(table, "pattern"), json_get_text(table, "trigger"));
        g_autoptr(GPtrArray) names = strings_of(json_object_get(table, "group"));
        each_in (char, name, names) {
            if (!g_hash_table_contains(groups, name))
                g_hash_table_insert(groups, name, g_ptr_array_new());
            g_ptr_array_add(g_hash_table_lookup(groups, name), rule);
        }
    }
    return groups;
}

static bool check_value(const char *key, const json_t *value, GError **error)
{
    if (!g_strv_contains(format_keys, key)) {
        g_autofree char *hint = text_suggest(key, format_keys);
        return error_usage(error, "unknown key '%s'%s", key, hint);
    }
    if (g_str_equal(key, "patience"))
        return (json_integer_value(value) > 0 &&
                json_integer_value(value) <= UNKNOWN_LINES_LIMIT) ||
               error_usage(error, "'patience' is a number of lines, from 1 to %d",
                           UNKNOWN_LINES_LIMIT);
    if (strchr(key, '_'))
        return json_is_boolean(value) || error_usage(error, "'%s' is true or false", key);
    if (g_str_equal(key, "role"))
        return (json_is_string(value) && g_strv_contains(role_names, json_string_value(value))) ||
               error_usage(error, "'role' is \"failure\", \"death\", \"stack\" or \"hint\"");
    if (g_str_equal(key, "name") || g_str_equal(key, "kind"))
        return json_is_string(value) || error_usage(error, "'%s' is a string", key);

    g_autoptr(GPtrArray) strings = strings_of(value);
    if (strings->len != (json_is_array(value) ? json_array_size(value) : 1))
        return error_usage(error, "'%s' is a string or a list of strings", key);
    each_in (const char, text, strings) {
        if (g_str_equal(key, "trigger")) {
            if (strlen(text) < TRIGGER_LEAST)
                return error_usage(error, "trigger '%s' is under %d bytes", text, TRIGGER_LEAST);
            continue;
        }
        g_autoptr(Pattern) pattern = pattern_new(text, error);
        if (!pattern)
            return false;
        if (g_str_equal(key, "start") && pattern_find(pattern, "", 0, NULL))
            return error_usage(error, "'start' matches an empty line, so every log would fail");
    }
    return true;
}

static bool check_format(json_t *table, GError **error)
{
    const char *key;
    json_t *value;
    json_object_foreach (table, key, value)
        if (!check_value(key, value, error))
            return false;
    if (!json_object_get(table, "name"))
        return error_usage(error, "it needs a 'name'");
    return json_object_get(table, "start") ||
           error_usage(error, "it needs 'start', a pattern for the failure's first line");
}

static bool check_formats(const json_t *tables, GError **error)
{
    size_t i;
    json_t *table;
    json_array_foreach (tables, i, table) {
        if (check_format(table, error))
            continue;
        const char *name = json_get_text(table, "name");
        g_prefix_error(error, "farm.toml: [[format]] %zu (%s): ", i + 1, name ?: "unnamed");
        return false;
    }
    return true;
}

static void format_free(LogFormat *format)
{
    g_ptr_array_unref(format->start);
    g_ptr_array_unref(format->before);
    g_ptr_array_unref(format->lines);
    g_ptr_array_unref(format->frames);
    g_free(format);
}

/* Returns the bit that stands for TABLE. Tables share bits, which only costs time. Stacks have the
 * top one to themselves, so that their many lines never look as if they might say more. */
static uint64_t add_triggers(LogFormats *formats, const json_t *table, ScanLevel least)
{
    g_autoptr(GPtrArray) triggers = strings_of(json_object_get(table, "trigger"));
    bool is_stack = !g_strcmp0(json_get_text(table, "role"), "stack");
    uint64_t bit = (uint64_t)1 << (is_stack ? 63 : formats->bits_used++ % 63);
    each_in (const char, trigger, triggers)
        for (ScanLevel level = least; level < SCAN_LEVEL_COUNT; level++)
            triggers_add(formats->triggers[level], trigger, bit);
    return triggers->len ? bit : 0;
}

static void add_formats(LogFormats *formats, GHashTable *frame_groups, const json_t *tables)
{
    size_t i;
    json_t *table;
    json_array_foreach (tables, i, table) {
        LogFormat *format = g_new(LogFormat, 1);
        *format = (LogFormat){
            .name = json_get_text(table, "name"),
            .kind = json_get_text(table, "kind"),
            .role = text_index(json_get_text(table, "role") ?: "failure", role_names,
                               LOG_ROLE_HINT + 1),
            .bit = add_triggers(formats, table, SCAN_FAILURES),
            .start = add_rules(formats, json_object_get(table, "start")),
            .before = add_rules(formats, json_object_get(table, "before")),
            .lines = add_rules(formats, json_object_get(table, "lines")),
            .frames = add_frame_rules(formats, frame_groups, json_object_get(table, "frames")),
            .most_unknown_lines = json_get_int(table, "patience") ?: DEFAULT_UNKNOWN_LINES,
            .text_follows = json_get_bool(table, "text_follows"),
            .outermost_first = json_get_bool(table, "outermost_first"),
            .from_handler = json_get_bool(table, "from_handler"),
            .needs_stack = json_get_bool(table, "needs_stack"),
            .is_vague = json_get_bool(table, "is_vague"),
        };
        g_ptr_array_add(formats->formats, format);
        formats->every_line |= !format->bit;
        formats->format_bits |= format->bit;
        formats->decisive_bits |= format->role == LOG_ROLE_STACK ? 0 : format->bit;
    }
}

static void harness_pattern_free(HarnessPattern *pattern)
{
    g_ptr_array_unref(pattern->rules);
    g_free(pattern);
}

static ScanLevel scan_level_for(HarnessResult result)
{
    if (result == HARNESS_CASE_PASSED)
        return SCAN_CASES;
    return result >= HARNESS_STEP_FAILED ? SCAN_FAILURES : SCAN_PASSES;
}

static void add_harness_patterns(LogFormats *formats)
{
    size_t i;
    json_t *table;
    json_array_foreach (json_object_get(formats->built_in, "verdict"), i, table) {
        HarnessResult result = text_index(json_get_text(table, "means"), harness_result_names,
                                          G_N_ELEMENTS(harness_result_names));
        HarnessPattern *pattern = g_new(HarnessPattern, 1);
        *pattern = (HarnessPattern){result, add_triggers(formats, table, scan_level_for(result)),
                                    add_rules(formats, json_object_get(table, "pattern"))};
        g_ptr_array_add(formats->harness_patterns, pattern);
        formats->decisive_bits |= pattern->bit;
    }
}

/* The tables of all the data files, joined in the order of the files' names. */
static json_t *read_built_in(GError **error)
{
    g_autoptr(json_t) all = json_pack("{s[] s[] s[]}", "format", "frame", "verdict");
    g_autoptr(GPtrArray) files = resources_under("triage/data/formats/");
    each_in (const Resource, file, files) {
        g_autoptr(Toml) document = toml_parse(file->path, file->data, file->size, error);
        if (!document)
            return NULL;
        g_autoptr(json_t) json = toml_to_json(document);
        const char *key;
        json_t *tables;
        json_object_foreach (json, key, tables)
            if (json_is_array(tables))
                json_array_extend(json_object_get(all, key), tables);
            else
                json_object_set(all, key, tables);
    }
    return g_steal_pointer(&all);
}

/* SOURCE with each {name} replaced by that one of the built-in terms. */
static const char *expand_terms(LogFormats *formats, const char *source)
{
    g_autoptr(GString) text = g_string_new(source);
    const char *name;
    json_t *term;
    json_object_foreach (json_object_get(formats->built_in, "terms"), name, term) {
        g_autofree char *mark = g_strdup_printf("{%s}", name);
        g_string_replace(text, mark, json_string_value(term), 0);
    }
    return g_string_chunk_insert(formats->expanded, text->str);
}

static void add_shapes(LogFormats *formats, GHashTable *frame_groups)
{
    const json_t *table = json_object_get(formats->built_in, "general");
    for (LogShape shape = 0; shape < SHAPE_COUNT; shape++) {
        g_autoptr(GPtrArray) sources = strings_of(json_object_get(table, shape_names[shape]));
        formats->shapes[shape] = g_ptr_array_new();
        each_in (const char, source, sources)
            add_group_or_rule(formats, frame_groups, expand_terms(formats, source),
                              formats->shapes[shape]);
    }
}

/* The hints come last, since their patterns are loose. */
static json_t *choose_formats(const json_t *built_in, bool with_runtimes)
{
    json_t *chosen = json_array();
    g_autoptr(json_t) hints = json_array();
    size_t i;
    json_t *table;
    json_array_foreach (json_object_get(built_in, "format"), i, table)
        if (with_runtimes || json_get_bool(table, "any_runtime"))
            json_array_append(g_strcmp0(json_get_text(table, "role"), "hint") ? chosen : hints,
                              table);
    json_array_extend(chosen, hints);
    return chosen;
}

static LogFormats *build_table(const json_t *extra, bool with_runtimes, GError **error)
{
    json_t *built_in = read_built_in(error);
    if (!built_in)
        return NULL;
    LogFormats *formats = g_new(LogFormats, 1);
    *formats = (LogFormats){
        .formats = list_new(format_free),
        .harness_patterns = list_new(harness_pattern_free),
        .triggers = {triggers_new(), triggers_new(), triggers_new()},
        .rules = list_new(log_rule_free),
        .built_in = built_in,
        .extra = json_deep_copy(extra),
        .expanded = g_string_chunk_new(4096),
    };
    g_autoptr(json_t) chosen = choose_formats(built_in, with_runtimes);
    g_autoptr(GHashTable) frame_groups = read_frame_groups(formats);
    add_formats(formats, frame_groups, formats->extra);
    add_formats(formats, frame_groups, chosen);
    add_harness_patterns(formats);
    add_shapes(formats, frame_groups);
    return formats;
}

LogFormats *log_formats_new(const json_t *extra, GError **error)
{
    return check_formats(extra, error) ? build_table(extra, true, error) : NULL;
}

LogFormats *log_formats_new_without_runtimes(GError **error)
{
    return build_table(NULL, false, error);
}

bool log_formats_has(const LogFormats *formats, const char *name)
{
    each_in (const LogFormat, format, formats->formats)
        if (g_str_equal(format->name, name))
            return true;
    return false;
}

void log_formats_free(LogFormats *formats)
{
    if (!formats)
        return;
    g_ptr_array_unref(formats->formats);
    g_ptr_array_unref(formats->harness_patterns);
    g_ptr_array_unref(formats->rules);
    for (ScanLevel level = 0; level < SCAN_LEVEL_COUNT; level++)
        triggers_free(formats->triggers[level]);
    for (LogShape shape = 0; shape < SHAPE_COUNT; shape++)
        g_ptr_array_unref(formats->shapes[shape]);
    g_string_chunk_free(formats->expanded);
    json_decref(formats->built_in);
    json_decref(formats->extra);
    g_free(formats);
}
