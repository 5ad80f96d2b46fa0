#include "base/toml_parse.h"

#include "base/tomlpp.h"
#include "base/units.h"

/* Where the string or comment at AT ends. Its mistakes are left for the parser to find. */
static const char *skip_quoted(const char *at)
{
    if (*at == '#')
        return at + strcspn(at, "\n");

    char quote = *at;
    bool many_lines = at[1] == quote && at[2] == quote;
    for (at += many_lines ? 3 : 1; *at && (many_lines || *at != '\n'); at++) {
        if (*at == '\\' && quote == '"' && at[1])
            at++;
        else if (*at == quote && !many_lines)
            return at + 1;
        else if (*at == quote && at[1] == quote && at[2] == quote && at[3] != quote)
            return at + 3;
    }
    return at;
}

static int line_of(const char *text, const char *at)
{
    int line = 1;
    for (; text < at; text++)
        line += *text == '\n';
    return line;
}

/* toml++ limits the nesting of values, but overflows its stack on a long dotted key. */
static bool check_key_depth(const char *name, const char *text, GError **error)
{
    int dots = 0;
    for (const char *at = text; *(at += strcspn(at, "\"'#.=,\n"));) {
        if (strchr("\"'#", *at)) {
            at = skip_quoted(at);
            continue;
        }
        dots = *at == '.' ? dots + 1 : 0;
        if (dots >= TOML_DEPTH_LIMIT)
            return error_usage(error, "%s:%d:1: a key may have at most %d parts", name,
                               line_of(text, at), TOML_DEPTH_LIMIT);
        at++;
    }
    return true;
}

static bool check_encoding(const char *name, const GString *text, GError **error)
{
    const char *bad = NULL;
    return g_utf8_validate_len(text->str, text->len, &bad) ||
           error_usage(error, "%s:%d:1: this line is not UTF-8 text; save the file as UTF-8", name,
                       line_of(text->str, bad));
}

/* Adds advice on common mistakes, which toml++ describes only in a parser's terms. */
static void add_advice(GError **error)
{
    static const char *const advice[][2] = {
        {"\\u00A0", "that is a no-break space, so type a plain one"},
        {"'`'", "take out the ``` lines around it"},
        {"\\u201", "that is a word processor's quote or dash, so type a plain one"},
        {"after '\\r'", "save the file with LF or CRLF line ends"},
        {"escape sequence", "write text that has backslashes in 'single quotes'"},
        {"value type", "put text in quotes"},
        {"decimal integer", "put text in quotes"},
        {"parsing boolean", "put text in quotes"},
        {"parsing floating-point", "put text in quotes"},
        {"expected a comment or whitespace", "put text in quotes, and each key on its own line"},
        {"parsing string", "is a closing quote missing?"},
        {"parsing array", "is a comma, a quote or a ] missing?"},
        {"cannot redefine", "keep one of the two"},
        {"inline table", "write { a = 1, b = 2 } on one line"},
        {"expected '='", "write key = value"},
    };
    for (size_t i = 0; error && i < G_N_ELEMENTS(advice); i++) {
        if (strstr((*error)->message, advice[i][0])) {
            g_autoptr(GError) plain = g_steal_pointer(error);
            error_format(error, ERROR_USAGE, "%s; %s", plain->message, advice[i][1]);
            return;
        }
    }
}

Toml *toml_parse(const char *name, const char *data, size_t size, GError **error)
{
    if (size > TOML_SIZE_LIMIT) {
        error_format(error, ERROR_USAGE, "%s is larger than %s", name,
                     units_size(TOML_SIZE_LIMIT).text);
        return NULL;
    }
    g_autoptr(GString) text = g_string_new_len(data, (gssize)size);
    if (!check_encoding(name, text, error) || !check_key_depth(name, text->str, error))
        return NULL;
    Toml *root = tomlpp_parse(g_intern_string(name), text->str, text->len, error);
    if (!root)
        add_advice(error);
    return root;
}
