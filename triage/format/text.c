#include "triage/format/text.h"

#include <stdbool.h>

#include "base/json.h"
#include "base/pattern.h"

enum {
    ESCAPE = 0x1b,
    LONGEST_STAMP = 48,
};

static EscapeState after_byte(EscapeState state, char byte)
{
    switch (state) {
    case ESCAPE_BEGUN:
        if (byte == '[' || byte == '(')
            return ESCAPE_CONTROL;
        return byte == ']' || byte == '_' ? ESCAPE_STRING : ESCAPE_NONE;
    case ESCAPE_CONTROL:
        return byte >= ' ' && byte < '@' ? ESCAPE_CONTROL : ESCAPE_NONE;
    case ESCAPE_STRING:
        return byte == '\a' ? ESCAPE_NONE : ESCAPE_STRING;
    default:
        return ESCAPE_NONE;
    }
}

size_t log_text_clean(char *to, const char *from, size_t size, EscapeState *state)
{
    const char *in = from, *end = from + size;
    bool has_nuls = memchr(from, '\0', size);
    char *out = to;
    while (in < end) {
        if (*state == ESCAPE_NONE && !has_nuls) {
            const char *escape = memchr(in, ESCAPE, end - in) ?: end;
            out = mempcpy(out, in, escape - in);
            if ((in = escape) == end)
                break;
        }
        char byte = *in++;
        if (byte == ESCAPE) {
            *state = ESCAPE_BEGUN;
        } else if (*state == ESCAPE_NONE || byte == '\n') {
            *state = ESCAPE_NONE;
            *out = byte;
            out += byte != '\0';
        } else if (byte) {
            *state = after_byte(*state, byte);
        }
    }
    return out - to;
}

size_t log_text_plain_spaces(char *text, size_t size)
{
    char *out = memchr(text, '\xc2', size);
    if (!out)
        return size;
    for (const char *in = out, *end = text + size; in < end; in++) {
        bool is_space = in + 1 < end && in[0] == '\xc2' && in[1] == '\xa0';
        *out++ = is_space ? ' ' : *in;
        in += is_space;
    }
    return out - text;
}

size_t log_text_bom_size(const char *line)
{
    if (!strncmp(line, "\xef\xbb\xbf", 3))
        return 3;
    return !strncmp(line, "\xff\xfe", 2) || !strncmp(line, "\xfe\xff", 2) ? 2 : 0;
}

/* A Windows path such as src\native has \n too, and so may an assert's expression. So there must be
 * two that come before what starts a line: an indent, a capital or another escape. */
static bool has_escaped_lines(const char *line)
{
    int count = 0;
    for (const char *at = line; count < 2 && (at = strchr(at, '\\')); at++)
        count += at[1] == 'n' && (strchr(" \\#", at[2]) || g_ascii_isupper(at[2]));
    return count == 2;
}

static char *unescape_lines(const char *line)
{
    const char *drive = strstr(line, ":\\");
    bool has_paths = drive && !strchr("\\nr", drive[2]);
    GString *lines = g_string_new(NULL);
    for (const char *at = line; *at; at++) {
        static const char escapes[] = "nrt\\\"", meanings[] = "\n\r\t\\\"";
        const char *escape = at[0] == '\\' && at[1] ? strchr(escapes, at[1]) : NULL;
        if (escape && !(has_paths && g_ascii_islower(at[2])))
            g_string_append_c(lines, meanings[escape - escapes]), at++;
        else
            g_string_append_c(lines, *at);
    }
    return g_string_free(lines, false);
}

static char *unwrap_json(const char *line)
{
    static const char *const keys[] = {"log", "Output", "MESSAGE", "message", "msg", "text"};
    g_autoptr(json_t) record = json_parse(line, strlen(line), NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
        const char *text = json_get_text(record, keys[i]);
        if (!text)
            continue;
        char *clean = g_malloc0(strlen(text) + 1);
        log_text_clean(clean, text, strlen(text), &(EscapeState){ESCAPE_NONE});
        return clean;
    }
    return NULL;
}

char *log_text_unwrap(const char *line)
{
    char *inner = line[0] == '{' && line[1] == '"' ? unwrap_json(line) : NULL;
    return inner ?: has_escaped_lines(line) ? unescape_lines(line) : NULL;
}

/* After "[10:04:07]W: [Step 3/4] ". */
static const char *skip_teamcity_step(const char *line)
{
    const char *step = strstr(line, "[Step ");
    if (!step || step - line > LONGEST_STAMP)
        return line;
    const char *end = step + strlen("[Step ");
    end += strspn(end, "0123456789/");
    return *end == ']' ? end + 1 + (end[1] == ' ') : line;
}

/* Of a line such as "a.targets(12,5): error : TEXT [/src/app.csproj]", leaves the text. */
static const char *cut_msbuild_labels(const char *line, const char **end)
{
    const char *project = *end > line && (*end)[-1] == ']' ? g_strrstr(line, " [") : NULL;
    if (!project || !(strstr(project, "proj]") || strstr(project, "proj::")))
        return line;
    *end = project;
    const char *label = strstr(line, ": error ") ?: strstr(line, ": warning ");
    const char *text = label ? strstr(label + 1, ": ") : NULL;
    return text && text + 2 <= project ? text + 2 : line;
}

size_t log_text_strip_labels(char *line, size_t size)
{
    if (!memchr(line, '[', size))
        return size;
    line[size] = '\0';
    const char *end = line + size, *start = cut_msbuild_labels(skip_teamcity_step(line), &end);
    memmove(line, start, end - start);
    return end - start;
}

static void *compile_timestamp(void *unused G_GNUC_UNUSED)
{
    return pattern_new(
        "\\A(?:\\[?(?:\\d{4}-\\d\\d-\\d\\d[T ])?\\d\\d:\\d\\d:\\d\\d[\\d.,]*Z?\\]?:?(?: |$)"
        "(?:\\[Step \\d+/\\d+\\] )?)",
        NULL);
}

/* LINE is a string, and may be changed. */
static void append_plain_line(GString *plain, char *line)
{
    static GOnce once = G_ONCE_INIT;
    line += log_text_bom_size(line);
    g_autofree char *inner = log_text_unwrap(line);
    line = g_strchomp(inner ?: line);
    PatternMatch stamp;
    if ((g_ascii_isdigit(line[*line == '['])) &&
        pattern_find(g_once(&once, compile_timestamp, NULL), line, strlen(line), &stamp))
        line += stamp.groups[0].size;
    g_string_append_c(g_string_append(plain, line), '\n');
}

GString *log_text_plain(const char *log, size_t size)
{
    g_autofree char *clean = g_malloc(size + 1);
    size = log_text_plain_spaces(clean, log_text_clean(clean, log, size, &(EscapeState){0}));
    clean[size] = '\0';
    GString *plain = g_string_sized_new(size + 1);
    for (char *line = clean, *next; *line; line = next) {
        char *end = line + strcspn(line, "\r\n");
        next = end + strspn(end, "\r");
        next += *next == '\n';
        *end = '\0';
        append_plain_line(plain, line);
    }
    return plain;
}

/* A word, a run of spaces, or one other byte. */
typedef struct {
    const char *start, *end;
    bool is_word, is_space, has_digit;
} Token;

static inline Token token_at(const char *text)
{
    Token token = {text, text, g_ascii_isalnum(*text), g_ascii_isspace(*text), false};
    if (token.is_word) {
        for (; g_ascii_isalnum(*token.end); token.end++)
            token.has_digit |= g_ascii_isdigit(*token.end);
    } else if (token.is_space) {
        while (g_ascii_isspace(*token.end))
            token.end++;
    } else {
        token.end += *text != '\0';
    }
    return token;
}

static bool tokens_alike(Token a, Token b)
{
    return (a.is_space && b.is_space) || (a.has_digit && b.has_digit) ||
           (a.end - a.start == b.end - b.start && !memcmp(a.start, b.start, a.end - a.start));
}

const char *log_text_skip_prefix(const char *line, const char *sample)
{
    const char *sure = line, *at = line;
    int words_changed = 0; /* One may: "stdout" for "stderr", or a thread's name. */
    bool last_changed = false;
    while (*sample && *at) {
        Token ours = token_at(at), theirs = token_at(sample);
        if (ours.is_space != theirs.is_space) { /* Padding, as in "[ 9%]" and "[10%]". */
            *(ours.is_space ? &at : &sample) = ours.is_space ? ours.end : theirs.end;
            continue;
        }
        if (!tokens_alike(ours, theirs)) {
            if (!ours.is_word || !theirs.is_word || ++words_changed > 1)
                break;
            last_changed = true;
        } else if (!ours.is_space) {
            last_changed = false;
        }
        at = ours.end;
        sample = theirs.end;
        if (!last_changed && (ours.is_space || strchr("|>]", *ours.start)) &&
            (!words_changed || !*sample))
            sure = at;
    }
    if (!*at && !words_changed)
        sure = at;
    return sure + strspn(sure, " \t");
}

static guint add_token(guint hash, Token token)
{
    if (token.has_digit || token.is_space)
        return hash * 31 + token.is_space + 1;
    for (const char *at = token.start; at < token.end; at++)
        hash = hash * 31 + *at;
    return hash;
}

guint log_text_shape(const char *line)
{
    guint shape = 0;
    for (int words = 0; *line && words < 2;) {
        Token token = token_at(line);
        shape = add_token(shape, token);
        words += token.is_word && !token.has_digit;
        line = token.end;
    }
    return shape;
}

guint log_text_opening(const char *line)
{
    Token first = token_at(line);
    return add_token(add_token(0, first), token_at(first.end));
}
