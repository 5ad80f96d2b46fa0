#include "jobs/results/xml_escape.h"

#include <stdbool.h>

static const char blanks[] = " \t\r\n";

/* g_str_has_prefix() would measure all the rest of the file each time. */
static bool starts_with(const char *at, const char *prefix)
{
    return strncmp(at, prefix, strlen(prefix)) == 0;
}

static const char *skip_name(const char *at)
{
    if (!g_ascii_isalpha(*at) && *at != '_')
        return at;
    while (g_ascii_isalnum(*at) || (*at && strchr("_:.-", *at)))
        at++;
    return at;
}

static bool is_reference(const char *at)
{
    static const char *const names[] = {"&lt;", "&gt;", "&amp;", "&quot;", "&apos;"};
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        if (starts_with(at, names[i]))
            return true;
    size_t digits = at[1] == '#' ? strspn(at + 2, "x0123456789abcdefABCDEF") : 0;
    return digits && at[2 + digits] == ';';
}

static void append_escaped(GString *out, const char *at)
{
    if (strchr("<>\"'", *at) || (*at == '&' && !is_reference(at)))
        g_string_append_printf(out, "&#%d;", *at);
    else
        g_string_append_c(out, *at);
}

/* Whether an attribute follows: blanks, a name, = and a quote. */
static bool starts_attribute(const char *at)
{
    const char *name = at + strspn(at, blanks), *end = skip_name(name);
    return name > at && end > name && end[0] == '=' && (end[1] == '"' || end[1] == '\'');
}

static const char *skip_tag_end(const char *at)
{
    at += strspn(at, blanks);
    at += *at == '/';
    return *at == '>' ? at + 1 : NULL;
}

static bool is_before_markup(const char *at)
{
    at += strspn(at, blanks);
    return !*at || *at == '<';
}

/* Copies the quoted value at AT, and returns what follows it. A quote ends it only if another
 * attribute or the end of the tag comes next. With HOLDS_NO_TEXT, markup must follow that end. */
static const char *copy_value(GString *out, const char *at, bool holds_no_text)
{
    char quote = *at++;
    g_string_append_c(out, quote);
    for (; *at; at++) {
        const char *after = *at == quote ? skip_tag_end(at + 1) : NULL;
        if ((*at == quote && starts_attribute(at + 1)) ||
            (after && (!holds_no_text || is_before_markup(after)))) {
            g_string_append_c(out, quote);
            return at + 1;
        }
        append_escaped(out, at);
    }
    return at;
}

static const char *copy_tag(GString *out, const char *at)
{
    bool holds_no_text = starts_with(at, "<test");
    while (*at && *at != '>') {
        if (*at == '"' || *at == '\'')
            at = copy_value(out, at, holds_no_text);
        else
            g_string_append_c(out, *at++);
    }
    if (*at)
        g_string_append_c(out, *at++);
    return at;
}

/* A section ends at the first ]]> that markup follows. Any before that is part of its text. */
static const char *copy_cdata(GString *out, const char *at)
{
    for (const char *end; (end = strstr(at, "]]>")); at = end + 3) {
        g_string_append_len(out, at, end - at);
        if (is_before_markup(end + 3)) {
            g_string_append(out, "]]>");
            return end + 3;
        }
        g_string_append(out, "]]]]><![CDATA[>");
    }
    g_string_append(out, at);
    return at + strlen(at);
}

/* Copies a comment or a declaration. */
static const char *copy_through(GString *out, const char *at, const char *mark)
{
    const char *end = strstr(at, mark);
    end = end ? end + strlen(mark) : at + strlen(at);
    g_string_append_len(out, at, end - at);
    return end;
}

static bool starts_tag(const char *at)
{
    const char *name = at + 1 + (at[1] == '/'), *end = skip_name(name);
    return *at == '<' && end > name && (!*end || skip_tag_end(end) || starts_attribute(end));
}

GString *xml_add_escapes(const char *text)
{
    GString *out = g_string_new(NULL);
    for (const char *at = text; *at;) {
        if (*at != '<' && *at != '&' && *at != '>')
            g_string_append_c(out, *at++);
        else if (starts_with(at, "<![CDATA["))
            at = copy_cdata(out, at);
        else if (starts_with(at, "<!") || starts_with(at, "<?"))
            at = copy_through(out, at, starts_with(at, "<!--") ? "-->" : ">");
        else if (starts_tag(at))
            at = copy_tag(out, at);
        else
            append_escaped(out, at++);
    }
    return out;
}
