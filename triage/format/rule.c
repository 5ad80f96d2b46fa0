#include "triage/format/rule.h"

#include "base/list.h"

static const char *const capture_names[CAPTURE_COUNT] = {
    "kind",           "expression", "message",  "detail",          "values",
    "signal",         "signal_hex", "function", "last_resort",     "reporter",
    "file",           "line",       "column",   "module",          "offset",
    "address",        "thread",     "program",  "compiling",       "phase",
    "case",           "vague",      "stack",    "failing",         "peer",
    "origin",         "cause",      "end",      "index",           "symbol_offset",
    "symbol_decimal", "continues",  "first",    "outermost_first", "case_follows",
    "numbered",       "weak",
};

struct LogRule {
    const char *source;
    const char *trigger;
    Pattern *pattern;
    int groups[CAPTURE_COUNT];
};

const char *capture_name(Capture group)
{
    return capture_names[group];
}

LogRule *log_rule_new(const char *source, const char *trigger)
{
    LogRule *rule = g_new(LogRule, 1);
    *rule = (LogRule){.source = source, .trigger = trigger};
    return rule;
}

void log_rule_free(LogRule *rule)
{
    pattern_free(rule->pattern);
    g_free(rule);
}

bool log_rule_compile(LogRule *rule, GError **error)
{
    if (g_atomic_pointer_get(&rule->pattern))
        return true;
    Pattern *pattern = pattern_new(rule->source, error);
    if (!pattern)
        return false;
    if (g_once_init_enter(&rule->pattern)) {
        for (int i = 0; i < CAPTURE_COUNT; i++)
            rule->groups[i] = pattern_group(pattern, capture_names[i]);
        g_once_init_leave(&rule->pattern, g_steal_pointer(&pattern));
    }
    pattern_free(pattern);
    return true;
}

bool log_rule_match(LogRule *rule, const char *line, LogMatch *found)
{
    found->rule = rule;
    return (!rule->trigger || strstr(line, rule->trigger)) && log_rule_compile(rule, NULL) &&
           pattern_find(rule->pattern, line, strlen(line), &found->match);
}

bool log_rules_match(const GPtrArray *rules, const char *line, LogMatch *found)
{
    each_in (LogRule, rule, rules)
        if (log_rule_match(rule, line, found))
            return true;
    return false;
}

const char *log_rule_trigger(const LogRule *rule)
{
    return rule->trigger;
}

bool log_match_has(const LogMatch *found, Capture group)
{
    int number = found->rule->groups[group];
    return number >= 0 && found->match.groups[number].start;
}

char *log_match_text(const LogMatch *found, Capture group)
{
    char *text = pattern_text(&found->match, found->rule->groups[group]);
    if (text && !*g_strstrip(text))
        g_clear_pointer(&text, g_free);
    return text;
}

uint64_t log_match_number(const LogMatch *found, Capture group, int base)
{
    g_autofree char *text = log_match_text(found, group);
    return text ? g_ascii_strtoull(text, NULL, base) : 0;
}
