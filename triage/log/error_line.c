#include "triage/log/error_line.h"

#include "base/pattern.h"
#include "base/text.h"
#include "triage/format/text.h"

enum {
    SEARCHED = 64 << 10,
    WIDTH = 200,
};

static const char error_words[] =
    "(?i)(?:error|exception)s?(?![a-z_])|(?<![a-z_])(?:fail(?:s|ed|ure)?|fatal|assert(?:ion)?|panic"
    "|abort(?:ed|ing)?|mismatch|(?:un)?expected|wrong|invalid|corrupt\\w*|cannot|can't|could not"
    "|unable to|timed out|not ok|not found|no such|denied|bail out)(?![a-z_])";

static const char summary_words[] =
    "(?i)(?<![\\w.:])(?<!test |case |check |step )\\d+ +(?:\\w+ +)?(?:fail(?:ed|ures?)|errors?)\\b"
    "|\\b(?:fail(?:ed|ures?)?|errors?) *[:=] *\\d+ *(?:$|[,;|)]| \\w+ *[:=])|\\bno "
    "(?:error|failure)"
    "|\\*\\*\\* .*\\] Error \\d|^\\W*(?:(?:some|the|tests?|run|result|overall|status)\\W+)*"
    "fail(?:ed|ure)?\\W*$|^\\W*(?:ok|pass(?:ed)?)\\b|\\b(?:ok|pass(?:ed)?)\\W*$|as expected|^>>> "
    "|^\\W*warning\\b";

static void *compile(void *source)
{
    return pattern_new(source, NULL);
}

/* A program that writes data to its standard output leaves some in front of its message. */
static char *after_binary_data(char *line)
{
    char *after = line;
    bool has_control = false;

    for (char *at = line; *at; at++) {
        has_control |= g_ascii_iscntrl(*at) && !g_ascii_isspace(*at);
        after = g_ascii_isprint(*at) ? after : at + 1;
    }
    return has_control && !g_utf8_validate(line, -1, NULL) ? after : line;
}

char *error_line_find(const char *log, size_t size)
{
    static GOnce errors_once = G_ONCE_INIT, summaries_once = G_ONCE_INIT;
    const Pattern *errors = g_once(&errors_once, compile, (void *)error_words);
    const Pattern *summaries = g_once(&summaries_once, compile, (void *)summary_words);

    size_t searched = MIN(size, SEARCHED);
    g_autoptr(GString) text = log_text_plain(log + size - searched, searched);
    for (size_t end = text->len; end > 0;) {
        text->str[--end] = '\0';
        const char *newline = memrchr(text->str, '\n', end);
        size_t start = newline ? (size_t)(newline + 1 - text->str) : 0;
        char *line = after_binary_data(text->str + start);
        size_t length = (size_t)(text->str + end - line);
        if (pattern_find(errors, line, length, NULL) &&
            !pattern_find(summaries, line, length, NULL))
            return text_one_line(g_strstrip(line), WIDTH);
        end = start;
    }
    return g_strdup("");
}
