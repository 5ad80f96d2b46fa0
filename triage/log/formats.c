#include "triage/log/formats.h"

#include "base/error.h"
#include "base/list.h"
#include "base/resources.h"
#include "base/text.h"
#include "base/toml.h"

enum {
    DEFAULT_PATIENCE = 60,
    MOST_PATIENCE = 100000,
};

static const char *const group_names[GROUP_COUNT] = {
    "kind",           "expression",  "message",  "detail",  "values",    "signal", "signal_hex",
    "function",       "last_resort", "reporter", "file",    "line",      "column", "module",
    "offset",         "address",     "thread",   "program", "compiling", "phase",  "stack",
    "failing",        "peer",        "origin",   "cause",   "end",       "index",  "symbol_offset",
    "symbol_decimal", "continues",   "first",
};

static const char *const role_names[] = {"failure", "death", "stack", "hint", NULL};
static const char *const meaning_names[] = {"case passed", "suite passed", "step passed",
                                            "run passed",  "step failed",  "failed",
                                            "expected",    "no tests"};
static const char *const format_keys[] = {
    "name",         "kind",        "role",     "trigger",      "start",
    "lines",        "frames",      "patience", "text_follows", "outermost_first",
    "from_handler", "needs_stack", NULL};

struct Rule {
    const char *source;
    const char *trigger; /* A line without this text is not tried. May be NULL. */
    Pattern *pattern;
    int groups[GROUP_COUNT];
};

const char *group_name(Group group)
{
    return group_names[group];
}

static void rule_free(Rule *rule)
{
    pattern_free(rule->pattern);
    g_free(rule);
}

static bool rule_compile(Rule *rule, GError **error)
{
    if (g_atomic_pointer_get(&rule->pattern))
        return true;
    Pattern *pattern = pattern_new(rule->source, error);
    if (!pattern)
        return false;
    if (g_once_init_enter(&rule->pattern)) {
        for (int i = 0; i < GROUP_COUNT; i++)
            rule->groups[i] = pattern_group(pattern, group_names[i]);
        g_once_init_leave(&rule->pattern, g_steal_pointer(&pattern));
    }
    pattern_free(pattern);
    return true;
}

bool rules_match(const GPtrArray *rules, const char *line, RuleMatch *found)
{
    size_t size = rules->len ? strlen(line) : 0;
    each_in (Rule, rule, rules) {
        if (rule->trigger && !strstr(line, rule->trigger))
            continue;
        if (rule_compile(rule, NULL) && pattern_find(rule->pattern, line, size, &found->match)) {
            found->rule = rule;
            return true;
        }
    }
    return false;
}

const char *rule_trigger(const Rule *rule)
{
    return rule->trigger;
}

bool match_has(const RuleMatch *found, Group group)
{
    int number = found->rule->groups[group];
    return number >= 0 && found->match.groups[number].start;
}

char *match_text(const RuleMatch *found, Group group)
{
    char *text = pattern_text(&found->match, found->rule->groups[group]);
    if (text && !*g_strstrip(text))
        g_clear_pointer(&text, g_free);
    return text;
}

uint64_t match_number(const RuleMatch *found, Group group, int base)
{
    g_autofree char *text = match_text(found, group);
    return text ? g_ascii_strtoull(text, NULL, base) : 0;
}

bool log_formats_compile(const LogFormats *formats, GError **error)
{
    each_in (Rule, rule, formats->rules)
        if (!rule_compile(rule, error))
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

static Rule *add_rule(LogFormats *formats, const char *source)
{
    Rule *rule = g_new0(Rule, 1);
    rule->source = source;
    g_ptr_array_add(formats->rules, rule);
    return rule;
}

static GPtrArray *add_rules(LogFormats *formats, const json_t *value)
{
    g_autoptr(GPtrArray) sources = strings_of(value);
    GPtrArray *rules = g_ptr_array_new();
    each_in (const char, source, sources)
        g_ptr_array_add(rules, add_rule(formats, source));
    return rules;
}

/* Each of VALUE's strings names a group of built-in frame patterns, or else is a pattern. */
static GPtrArray *add_frame_rules(LogFormats *formats, GHashTable *groups, const json_t *value)
{
    g_autoptr(GPtrArray) names = strings_of(value);
    GPtrArray *rules = g_ptr_array_new();
    if (!value)
        g_ptr_array_add(names, (char *)"native");
    each_in (const char, name, names) {
        GPtrArray *group = g_hash_table_lookup(groups, name);
        if (group)
            g_ptr_array_extend(rules, group, NULL, NULL);
        else
            g_ptr_array_add(rules, add_rule(formats, name));
    }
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
        Rule *rule = add_rule(formats, json_get_text(table, "pattern"));
        rule->trigger = json_get_text(table, "trigger");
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
        return (json_integer_value(value) > 0 && json_integer_value(value) <= MOST_PATIENCE) ||
               error_usage(error, "'patience' is a number of lines, from 1 to %d", MOST_PATIENCE);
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

static void format_free(Format *format)
{
    g_ptr_array_unref(format->start);
    g_ptr_array_unref(format->lines);
    g_ptr_array_unref(format->frames);
    g_free(format);
}

/* Returns the bit that stands for TABLE. Past 64 tables they share bits, which only costs time. */
static uint64_t add_triggers(LogFormats *formats, const json_t *table, Watch least)
{
    g_autoptr(GPtrArray) triggers = strings_of(json_object_get(table, "trigger"));
    uint64_t bit = (uint64_t)1 << (formats->bits_given++ % 64);
    each_in (const char, trigger, triggers)
        for (Watch watch = least; watch < WATCH_COUNT; watch++)
            triggers_add(formats->triggers[watch], trigger, bit);
    return triggers->len ? bit : 0;
}

static void add_formats(LogFormats *formats, GHashTable *frame_groups, const json_t *tables)
{
    size_t i;
    json_t *table;
    json_array_foreach (tables, i, table) {
        Format *format = g_new(Format, 1);
        *format = (Format){
            .name = json_get_text(table, "name"),
            .kind = json_get_text(table, "kind"),
            .role =
                text_index(json_get_text(table, "role") ?: "failure", role_names, ROLE_HINT + 1),
            .bit = add_triggers(formats, table, WATCH_FAILURES),
            .start = add_rules(formats, json_object_get(table, "start")),
            .lines = add_rules(formats, json_object_get(table, "lines")),
            .frames = add_frame_rules(formats, frame_groups, json_object_get(table, "frames")),
            .patience = json_get_int(table, "patience") ?: DEFAULT_PATIENCE,
            .text_follows = json_get_bool(table, "text_follows"),
            .outermost_first = json_get_bool(table, "outermost_first"),
            .from_handler = json_get_bool(table, "from_handler"),
            .needs_stack = json_get_bool(table, "needs_stack"),
        };
        g_ptr_array_add(formats->formats, format);
        formats->every_line |= !format->bit;
        formats->format_bits |= format->bit;
        formats->telling_bits |= format->role == ROLE_STACK ? 0 : format->bit;
    }
}

static void verdict_free(Verdict *verdict)
{
    g_ptr_array_unref(verdict->rules);
    g_free(verdict);
}

static Watch watch_for(Meaning means)
{
    if (means == VERDICT_CASE_PASSED || means == VERDICT_NO_TESTS)
        return WATCH_CASES;
    return means >= VERDICT_STEP_FAILED ? WATCH_FAILURES : WATCH_PASSES;
}

static void add_verdicts(LogFormats *formats)
{
    size_t i;
    json_t *table;
    json_array_foreach (json_object_get(formats->built_in, "verdict"), i, table) {
        Meaning means =
            text_index(json_get_text(table, "means"), meaning_names, G_N_ELEMENTS(meaning_names));
        Verdict *verdict = g_new(Verdict, 1);
        *verdict = (Verdict){means, add_triggers(formats, table, watch_for(means)),
                             add_rules(formats, json_object_get(table, "pattern"))};
        g_ptr_array_add(formats->verdicts, verdict);
        formats->telling_bits |= verdict->bit;
    }
}

LogFormats *log_formats_new(const json_t *extra, GError **error)
{
    if (!check_formats(extra, error))
        return NULL;
    const Resource *file = resources_find("triage/data/formats.toml");
    g_autoptr(Toml) document = toml_parse(file->path, file->data, file->size, error);
    if (!document)
        return NULL;

    LogFormats *formats = g_new(LogFormats, 1);
    *formats = (LogFormats){
        .formats = list_new(format_free),
        .verdicts = list_new(verdict_free),
        .triggers = {triggers_new(), triggers_new(), triggers_new()},
        .rules = list_new(rule_free),
        .built_in = toml_to_json(document),
        .extra = json_deep_copy(extra),
    };
    g_autoptr(GHashTable) frame_groups = read_frame_groups(formats);
    add_formats(formats, frame_groups, formats->extra);
    add_formats(formats, frame_groups, json_object_get(formats->built_in, "format"));
    add_verdicts(formats);
    return formats;
}

void log_formats_free(LogFormats *formats)
{
    if (!formats)
        return;
    g_ptr_array_unref(formats->formats);
    g_ptr_array_unref(formats->verdicts);
    g_ptr_array_unref(formats->rules);
    for (Watch watch = 0; watch < WATCH_COUNT; watch++)
        triggers_free(formats->triggers[watch]);
    json_decref(formats->built_in);
    json_decref(formats->extra);
    g_free(formats);
}
