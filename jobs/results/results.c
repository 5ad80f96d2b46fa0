#include "jobs/results/results.h"

#include "base/error.h"
#include "base/pattern.h"
#include "base/units.h"
#include "jobs/results/tap.h"
#include "jobs/results/xml.h"

/* The size of the colour code at AT, as bytes or as XML writes it; 0 if there is none. */
static size_t colour_size(const char *at)
{
    static const char *const escapes[] = {"\x1b[", "&#27;[", "&#x1b;["};
    for (size_t i = 0; i < G_N_ELEMENTS(escapes); i++) {
        size_t size = strlen(escapes[i]);
        if (g_ascii_strncasecmp(at, escapes[i], size) != 0)
            continue;
        size += strspn(at + size, "0123456789;");
        return g_ascii_isalpha(at[size]) ? size + 1 : 0;
    }
    return 0;
}

static bool is_control(uint64_t c)
{
    return c < ' ' && c != '\t' && c != '\n' && c != '\r';
}

/* The size of the control character at AT, as a byte or as XML writes it; 0 if there is none. */
static size_t control_size(const char *at)
{
    if (*at != '&' || at[1] != '#')
        return is_control((unsigned char)*at);
    char *end = NULL;
    uint64_t code = at[2] == 'x' ? strtoull(at + 3, &end, 16) : strtoull(at + 2, &end, 10);
    return *end == ';' && is_control(code) ? (size_t)(end + 1 - at) : 0;
}

/* Runners copy what tests print into their results, whether or not XML allows it. */
static void drop_controls(GString *text)
{
    char *to = text->str;
    for (const char *at = text->str; at < text->str + text->len;) {
        size_t size =
            *at == '&' || is_control((unsigned char)*at) ? colour_size(at) ?: control_size(at) : 0;
        if (size)
            at += size;
        else
            *to++ = *at++;
    }
    g_string_truncate(text, (size_t)(to - text->str));
}

/* The encoding that DATA's first bytes or its XML declaration name; NULL for UTF-8. .NET declares
 * UTF-16 in files that it then writes as UTF-8, so that declaration does not count. */
static char *stated_encoding(const char *data, size_t size)
{
    static Pattern *pattern;
    if (g_once_init_enter(&pattern))
        g_once_init_leave(&pattern,
                          pattern_new("\\A(?:(\\xff\\xfe|<\\x00)|(\\xfe\\xff|\\x00<)|"
                                      "\\s*<\\?xml [^>]*encoding *= *[\"'](?!(?i)utf)([\\w.-]+))",
                                      NULL));
    PatternMatch match;
    if (!pattern_find(pattern, data, size, &match))
        return NULL;
    return pattern_text(&match, 3) ?: g_strdup(match.groups[1].start ? "UTF-16LE" : "UTF-16BE");
}

/* DATA as the readers see it: valid UTF-8, with no colour codes or control characters. It is not
 * left to Expat to decode, since colour codes and missing escapes are mended before it parses. */
static GString *results_text(const char *data, size_t size)
{
    g_autofree char *encoding = stated_encoding(data, size);
    gsize taken = 0; /* Asking for this allows a file that is cut off within a character. */
    gsize made = 0;
    g_autofree char *decoded =
        encoding ? g_convert(data, (gssize)size, "UTF-8", encoding, &taken, &made, NULL) : NULL;
    g_autoptr(GString) bytes = g_string_new_len(decoded ?: data, (gssize)(decoded ? made : size));
    drop_controls(bytes);
    g_autofree char *text = g_utf8_make_valid(bytes->str, (gssize)bytes->len);
    const char *start = g_str_has_prefix(text, "\ufeff") ? g_utf8_next_char(text) : text;
    return g_string_assign(g_steal_pointer(&bytes), start);
}

bool results_recognise(const char *head, size_t size)
{
    static Pattern *start;
    if (g_once_init_enter(&start))
        g_once_init_leave(
            &start,
            pattern_new("\\A(?:\\s*+<[?!](?:--(?s:.*?)--|[^>]*+)>)*+\\s*+<(?:\\w+:)?([\\w-]+)|"
                        "\\A(?:\\s*#.*\\n)*\\s*(?:TAP version|1\\.\\.\\d|(?:not )?ok \\d)",
                        NULL));
    g_autoptr(GString) text = results_text(head, size);
    PatternMatch match;
    if (!pattern_find(start, text->str, text->len, &match))
        return false;
    g_autofree char *root = pattern_text(&match, 1);
    return !root || results_is_xml_root(root);
}

bool results_read(Results *results, const char *name, const char *data, size_t size, GError **error)
{
    if (size > RESULTS_SIZE_LIMIT)
        return error_usage(error, "%s is larger than %s", name,
                           units_size(RESULTS_SIZE_LIMIT).text);
    g_autoptr(GString) text = results_text(data ?: "", size);
    char first = text->str[strspn(text->str, " \t\r\n")];
    results->complete = !first;
    return !first ||
           (first == '<' ? results_read_xml : results_read_tap)(results, name, text, error);
}
