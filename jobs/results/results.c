#include "jobs/results/results.h"

#include "base/error.h"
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

GString *results_text(const char *data, size_t size)
{
    g_autoptr(GString) bytes = g_string_new_len(data, (gssize)size);
    drop_controls(bytes);
    g_autofree char *text = g_utf8_make_valid(bytes->str, (gssize)bytes->len);

    /* A byte order mark, or what has become of one. */
    const char *start = text;
    while (g_str_has_prefix(start, "\ufeff") || g_str_has_prefix(start, "\ufffd"))
        start = g_utf8_next_char(start);
    return g_string_assign(g_steal_pointer(&bytes), start);
}

Results *results_parse(const char *name, const char *data, size_t size, GError **error)
{
    if (size > RESULTS_SIZE_LIMIT) {
        error_usage(error, "%s is larger than %s", name, units_size(RESULTS_SIZE_LIMIT).text);
        return NULL;
    }
    g_autoptr(GString) text = results_text(data ?: "", size);
    g_autoptr(Results) results = results_new();
    char first = text->str[strspn(text->str, " \t\r\n")];
    if (first && !(first == '<' ? results_read_xml : results_read_tap)(results, name, text, error))
        return NULL;
    return g_steal_pointer(&results);
}
