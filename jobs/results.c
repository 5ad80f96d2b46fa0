#include "jobs/results_formats.h"

#include "base/encoding.h"
#include "base/error.h"
#include "base/list.h"
#include "base/units.h"

CaseResult *results_add(Results *results, char *name, Outcome outcome)
{
    CaseResult *result = g_new0(CaseResult, 1);
    result->name = name;
    result->outcome = outcome;
    g_ptr_array_add(results->cases, result);
    return result;
}

void results_explain(CaseResult *result, const char *text)
{
    g_autofree char *part =
        g_strchomp(g_utf8_make_valid(text, (gssize)strnlen(text, RESULTS_MESSAGE_LIMIT)));
    const char *start = part + strspn(part, "\r\n");
    const char *before = result->message;
    if (!*start || (before && (strlen(before) >= RESULTS_MESSAGE_LIMIT || strstr(before, start))))
        return;

    g_autofree char *old = g_steal_pointer(&result->message);
    result->message =
        old && !strstr(start, old) ? g_strconcat(old, "\n", start, NULL) : g_strdup(start);
}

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

/* By the encoding that it declares, or else with each stray byte replaced. */
static void make_utf8(GString *text)
{
    if (g_utf8_validate_len(text->str, text->len, NULL))
        return;
    const char *key = g_strstr_len(text->str, (gssize)MIN(text->len, 80), "encoding=");
    const char *start = key && key[strlen("encoding=")] ? key + strlen("encoding=\"") : "";
    g_autofree char *declared = g_strndup(start, strcspn(start, "\"'"));
    g_autofree char *converted = *declared && g_ascii_strncasecmp(declared, "utf", 3) != 0
                                     ? g_convert(text->str, -1, "UTF-8", declared, NULL, NULL, NULL)
                                     : NULL;
    g_autofree char *valid = g_utf8_make_valid(converted ?: text->str, -1);
    g_string_assign(text, valid);
}

Results *results_parse(const char *name, const char *data, size_t size, GError **error)
{
    if (size > RESULTS_SIZE_LIMIT) {
        error_usage(error, "%s is larger than %s", name, units_size(RESULTS_SIZE_LIMIT).text);
        return NULL;
    }
    g_autoptr(GString) text = encoding_drop_mark(data ?: "", size);
    drop_controls(text);
    make_utf8(text);

    g_autoptr(Results) results = g_new0(Results, 1);
    results->cases = list_new(case_result_free);
    char first = text->str[strspn(text->str, " \t\r\n")];
    if (first && !(first == '<' ? results_read_xml : results_read_tap)(results, name, text, error))
        return NULL;
    return g_steal_pointer(&results);
}

void results_free(Results *results)
{
    g_ptr_array_unref(results->cases);
    g_free(results);
}
