#include "triage/log/general/excerpt.h"

#include "base/list.h"
#include "triage/format/text.h"

bool excerpt_match(const Excerpt *excerpt, LogShape shape, const char *text, LogMatch *found)
{
    LogMatch unused;
    return log_rules_match(excerpt->formats->shapes[shape], text, found ?: &unused);
}

size_t excerpt_cut(GString *text, const LogMatch *found)
{
    size_t offset = found->match.groups[0].start - text->str;
    g_string_erase(text, (gssize)offset, (gssize)found->match.groups[0].size);
    return offset;
}

static bool has_word(const char *text)
{
    while (*text && !g_ascii_isalnum(*text))
        text++;
    return *text;
}

/* A structured logger's record becomes "[level] message: error". NULL if RAW is none. */
static GString *unwrap_record(const Excerpt *excerpt, const char *raw, size_t size)
{
    g_autofree char *line = g_strndup(raw, size);
    LogMatch found;
    if (!excerpt_match(excerpt, SHAPE_RECORD, line, &found))
        return NULL;
    g_autofree char *level = log_match_text(&found, CAPTURE_KIND);
    g_autofree char *message = log_match_text(&found, CAPTURE_MESSAGE);
    g_autofree char *error = log_match_text(&found, CAPTURE_DETAIL);
    g_autofree char *text =
        g_strdup_printf("[%s] %s%s%s", level, message ?: "", error ? ": " : "", error ?: "");
    GString *plain = log_text_plain(text, strlen(text));
    g_string_replace(plain, "\\\"", "\"", 0);
    return plain;
}

/* One line of the log may be a record that holds several of the program's. */
static void add_lines(const Excerpt *excerpt, GArray *lines, const char *raw, size_t size,
                      int64_t number)
{
    g_autoptr(GString) plain = unwrap_record(excerpt, raw, size) ?: log_text_plain(raw, size);
    char *rest = NULL;
    for (char *text = strtok_r(plain->str, "\r\n", &rest); text;
         text = strtok_r(NULL, "\r\n", &rest)) {
        size_t length = log_text_strip_labels(text, strlen(text));
        ExcerptLine line = {g_strndup(text, MIN(length, CAPTURE_LONGEST)), NULL, number};
        LogMatch prefix;
        line.body = line.text;
        if (excerpt_match(excerpt, SHAPE_PREFIX, line.text, &prefix))
            line.body += prefix.match.groups[0].size;
        if (has_word(line.text))
            g_array_append_val(lines, line);
        else
            g_free(line.text);
    }
}

Excerpt *excerpt_new(const LogFormats *formats, GBytes *text, int64_t first_line)
{
    Excerpt *excerpt = g_new0(Excerpt, 1);
    excerpt->formats = formats;
    GArray *lines = g_array_new(false, false, sizeof(ExcerptLine));
    size_t size = 0;
    const char *at = g_bytes_get_data(text, &size) ?: "", *end = at + size;
    for (int64_t number = first_line; at < end; number++) {
        const char *newline = memchr(at, '\n', end - at) ?: end;
        add_lines(excerpt, lines, at, newline - at, number);
        at = newline + (newline < end);
    }
    excerpt->count = (int)lines->len;
    excerpt->lines = (ExcerptLine *)g_array_free(lines, false);
    return excerpt;
}

void excerpt_free(Excerpt *excerpt)
{
    for (int i = 0; i < excerpt->count; i++)
        g_free(excerpt->lines[i].text);
    g_free(excerpt->lines);
    g_free(excerpt);
}

int excerpt_index(const Excerpt *excerpt, int64_t number)
{
    int index = excerpt->count - 1;
    while (index >= 0 && excerpt->lines[index].number > number)
        index--;
    return index;
}

int excerpt_index_of(const Excerpt *excerpt, const Finding *finding)
{
    int index = excerpt_index(excerpt, finding->log_line);
    return index >= 0 && excerpt->lines[index].number == finding->log_line ? index : -1;
}

bool excerpt_harness_says(const Excerpt *excerpt, int index, HarnessResult *result)
{
    each_in (const HarnessPattern, pattern, excerpt->formats->harness_patterns) {
        LogMatch found;
        *result = pattern->result;
        if (log_rules_match(pattern->rules, excerpt->lines[index].text, &found))
            return true;
    }
    return false;
}
