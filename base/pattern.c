#include "base/pattern.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include "base/error.h"

enum {
    MATCH_LIMIT = 1000000
};

struct Pattern {
    pcre2_code *code;
    pcre2_match_context *limits;
};

Pattern *pattern_new(const char *source, GError **error)
{
    int cause = 0;
    size_t offset = 0;
    pcre2_compile_context *options = pcre2_compile_context_create(NULL);
    pcre2_set_newline(options, PCRE2_NEWLINE_ANYCRLF);
    pcre2_code *code = pcre2_compile((PCRE2_SPTR)source, PCRE2_ZERO_TERMINATED,
                                     PCRE2_MULTILINE | PCRE2_NEVER_UTF, &cause, &offset, options);
    pcre2_compile_context_free(options);
    if (!code) {
        PCRE2_UCHAR message[256];
        pcre2_get_error_message(cause, message, sizeof message);
        error_format(error, ERROR_USAGE, "bad pattern '%s': %s, at character %zu", source, message,
                     offset + 1);
        return NULL;
    }
    pcre2_jit_compile(code, PCRE2_JIT_COMPLETE);

    Pattern *pattern = g_new(Pattern, 1);
    *pattern = (Pattern){code, pcre2_match_context_create(NULL)};
    pcre2_set_match_limit(pattern->limits, MATCH_LIMIT);
    return pattern;
}

void pattern_free(Pattern *pattern)
{
    if (!pattern)
        return;
    pcre2_match_context_free(pattern->limits);
    pcre2_code_free(pattern->code);
    g_free(pattern);
}

static void free_match_data(void *data)
{
    pcre2_match_data_free(data);
}

static pcre2_match_data *thread_match_data(void)
{
    static GPrivate key = G_PRIVATE_INIT(free_match_data);
    if (!g_private_get(&key))
        g_private_set(&key, pcre2_match_data_create(PATTERN_GROUPS, NULL));
    return g_private_get(&key);
}

bool pattern_find(const Pattern *pattern, const char *text, size_t size, PatternMatch *match)
{
    pcre2_match_data *data = thread_match_data();
    int count = pcre2_match(pattern->code, (PCRE2_SPTR)(size ? text : ""), size, 0, 0, data,
                            pattern->limits);
    if (count < 0 || !match)
        return count >= 0;

    const size_t *offsets = pcre2_get_ovector_pointer(data);
    *match = (PatternMatch){0};
    for (int i = 0; i < (count ? count : PATTERN_GROUPS); i++) {
        if (offsets[2 * i] == PCRE2_UNSET)
            continue;
        match->groups[i].start = text + offsets[2 * i];
        match->groups[i].size = offsets[2 * i + 1] - offsets[2 * i];
    }
    return true;
}

int pattern_group(const Pattern *pattern, const char *name)
{
    int group = pcre2_substring_number_from_name(pattern->code, (PCRE2_SPTR)name);
    return group > 0 && group < PATTERN_GROUPS ? group : -1;
}

char *pattern_text(const PatternMatch *match, int group)
{
    return group < 0 ? NULL : g_strndup(match->groups[group].start, match->groups[group].size);
}

char *pattern_named_text(const Pattern *pattern, const PatternMatch *match, const char *name)
{
    PCRE2_SPTR entry = NULL, last = NULL;
    int size = pcre2_substring_nametable_scan(pattern->code, (PCRE2_SPTR)name, &entry, &last);
    for (; size > 0 && entry <= last; entry += size) {
        int group = entry[0] << 8 | entry[1];
        if (group < PATTERN_GROUPS && match->groups[group].start)
            return pattern_text(match, group);
    }
    return NULL;
}

bool pattern_compile_all(GStrv sources, GPtrArray *patterns, GError **error)
{
    for (; sources && *sources; sources++) {
        Pattern *pattern = pattern_new(*sources, error);
        if (!pattern)
            return false;
        g_ptr_array_add(patterns, pattern);
    }
    return true;
}
