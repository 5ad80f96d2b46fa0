#include "jobs/results/tap.h"

#include <inttypes.h>

#include "base/error.h"

typedef struct {
    Results *results;
    bool recognised;
    bool has_plan;
    bool bailed_out;
    uint64_t planned;
    uint64_t number;
    CaseResult *failed; /* The case that the lines now coming are about. */
} TapReader;

/* What follows WORD, if LINE starts with that word. */
static char *after_word(char *line, const char *word)
{
    size_t size = strlen(word);
    return g_str_has_prefix(line, word) && (!line[size] || g_ascii_isspace(line[size]))
               ? line + size
               : NULL;
}

/* Cuts a # SKIP or # TODO off TEXT, and returns it. */
static char *cut_directive(char *text)
{
    for (char *mark = text; (mark = strchr(mark, '#')); mark++) {
        char *word = mark + 1 + strspn(mark + 1, " \t");
        bool escaped = mark > text && mark[-1] == '\\';
        if (!escaped &&
            (!g_ascii_strncasecmp(word, "skip", 4) || !g_ascii_strncasecmp(word, "todo", 4))) {
            *mark = '\0';
            return word;
        }
    }
    return NULL;
}

static void read_case(TapReader *reader, char *text, bool ok)
{
    const char *directive = cut_directive(text);
    char *rest = g_strstrip(text);
    reader->number = g_ascii_isdigit(*rest) ? strtoull(rest, &rest, 10) : reader->number + 1;
    rest += strspn(rest, " \t");
    rest = g_strchug(after_word(rest, "-") ?: after_word(rest, "–") ?: after_word(rest, "—") ?: rest);

    g_autoptr(GString) name = g_string_new(rest);
    g_string_replace(name, "\\#", "#", 0);
    if (!name->len)
        g_string_printf(name, "%" PRIu64, reader->number);

    /* A TODO that fails was expected to, and one that passes has been tested. */
    bool is_skip = directive && g_ascii_tolower(*directive) == 's';
    Outcome outcome = ok ? OUTCOME_PASS : OUTCOME_WRONG_EXIT;
    if (ok ? is_skip : directive && !is_skip)
        outcome = OUTCOME_SKIP;

    CaseResult *result = results_add(reader->results, name->str, outcome);
    if (outcome == OUTCOME_SKIP)
        results_add_message(result, directive);
    reader->failed = outcome == OUTCOME_WRONG_EXIT ? result : NULL;
}

static bool read_plan(TapReader *reader, char *line)
{
    if (!g_str_has_prefix(line, "1..") || !g_ascii_isdigit(line[3]))
        return false;
    char *rest = NULL;
    uint64_t count = strtoull(line + 3, &rest, 10);
    rest += strspn(rest, " \t");
    if (*rest && *rest != '#')
        return false;
    reader->has_plan = true;
    reader->planned += count;
    return true;
}

static void read_detail(TapReader *reader, char *line)
{
    const char *text = line + strspn(line, "# \t");
    if (g_str_equal(text, "...") || g_str_has_prefix(text, "Subtest:"))
        reader->failed = NULL;
    else if (!g_str_equal(text, "---"))
        results_add_message(reader->failed, text);
}

static void read_line(TapReader *reader, char *line)
{
    char *passed = after_word(line, "ok");
    char *failed = after_word(line, "not ok");
    if (passed || failed) {
        read_case(reader, passed ?: failed, passed);
    } else if (g_ascii_strncasecmp(line, "Bail out!", strlen("Bail out!")) == 0) {
        reader->bailed_out = true;
    } else if (read_plan(reader, line) || g_str_has_prefix(line, "TAP version ")) {
        reader->failed = NULL;
    } else {
        if (reader->failed && *line && strchr("# \t", *line))
            read_detail(reader, line);
        return;
    }
    reader->recognised = true;
}

/* Makes LINE the start of the SIZE bytes at TEXT, with a plain space for each of any other kind. */
static char *copy_line(GString *line, const char *text, size_t size)
{
    g_string_truncate(line, 0);
    const char *end = text + MIN(size, RESULTS_MESSAGE_LIMIT);
    for (const char *at = text; at < end; at = g_utf8_next_char(at)) {
        gunichar c = g_utf8_get_char(at);
        if (c < 0x80)
            g_string_append_c(line, (char)c);
        else
            g_string_append_unichar(line, g_unichar_isspace(c) ? ' ' : c);
    }
    return g_strchomp(line->str);
}

bool results_read_tap(Results *results, const char *name, const GString *text, GError **error)
{
    TapReader reader = {.results = results};
    g_autoptr(GString) line = g_string_new(NULL);
    const char *at = text->str;
    for (unsigned number = 1; *at && !reader.bailed_out; number++) {
        size_t size = strcspn(at, "\r\n");
        read_line(&reader, copy_line(line, at, size));
        if (results->cases->len > RESULTS_CASE_LIMIT)
            return error_usage(error, "%s:%u: there are more than %d cases", name, number,
                               RESULTS_CASE_LIMIT);
        at += size;
        at += *at == '\r';
        at += *at == '\n';
    }
    results->complete =
        reader.has_plan && !reader.bailed_out && results->cases->len >= reader.planned;
    return reader.recognised || error_usage(error, "%s:1: this is not xUnit, JUnit or TAP", name);
}
