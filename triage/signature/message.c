#include "triage/signature/message.h"

#include "triage/name.h"

enum {
    MOST_WORDS = 40
};

static bool is_word_byte(char byte)
{
    return g_ascii_isalnum(byte) || (byte && strchr("_./\\$@", byte));
}

/* The end of the quotation that starts at AT, or NULL. Rust puts code, not values, in `these`. */
static const char *quotation_end(const char *start, const char *at)
{
    if (g_str_has_prefix(at, "‘") && strstr(at, "’"))
        return strstr(at, "’") + strlen("’");
    if (*at == '`' && at[strcspn(at + 1, "`' ") + 1] == '\'')
        return strchr(at, '\'') + 1;
    if ((*at != '\'' && *at != '"') || (at > start && g_ascii_isalnum(at[-1])))
        return NULL;
    const char *end = strchr(at + 1, *at);
    return end ? end + 1 : NULL;
}

static bool is_value(const char *word, size_t size)
{
    size_t hex = 0;
    for (size_t i = 0; i < size; i++) {
        if (g_ascii_isdigit(word[i]) || (size > 1 && strchr("/\\@", word[i])))
            return true;
        hex += g_ascii_isxdigit(word[i]);
    }
    return hex == size && size >= 8;
}

/* The end of the GUID that starts at AT, or NULL. Some of its groups may have no digit. */
static const char *guid_end(const char *at)
{
    for (const char *shape = "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx"; *shape; shape++, at++)
        if (*shape == '-' ? *at != '-' : !g_ascii_isxdigit(*at))
            return NULL;
    return at;
}

/* The end of the GUID or the address that starts at AT, or NULL. A number of 32 bits is more likely
 * a mask or an error code. */
static const char *identity_end(const char *at)
{
    size_t digits = g_str_has_prefix(at, "0x") ? strspn(at + 2, "0123456789abcdefABCDEF") : 0;
    return digits > 8 ? at + 2 + digits : guid_end(at);
}

char *message_without_addresses(const char *message)
{
    GString *text = g_string_new(NULL);
    for (const char *at = message; *at;) {
        const char *end = identity_end(at);
        g_string_append_len(text, end ? "..." : at, end ? -1 : 1);
        at = end ?: at + 1;
    }
    return g_string_free(text, false);
}

char *message_normalize(const char *message)
{
    GString *words = g_string_new(NULL);
    int count = 0;
    for (const char *at = message; *at && count < MOST_WORDS;) {
        const char *end = quotation_end(message, at) ?: guid_end(at);
        bool value = end != NULL;
        if (!end) {
            end = at + (*at == '-' && g_ascii_isdigit(at[1]));
            while (is_word_byte(*end))
                end++;
            value = is_value(at, end - at);
        }
        size_t size = MAX(end - at, 1);
        while (size > 1 && at[size - 1] == '.')
            size--;
        bool repeats = value && g_str_has_suffix(words->str, "#");
        if (!repeats && (value || g_ascii_isalpha(*at) || strchr("_+-*/<>=!&|%", *at))) {
            g_string_append_printf(words, "%s%.*s", count++ ? " " : "", value ? 1 : (int)size,
                                   value ? "#" : at);
        }
        at += size;
    }
    return g_string_free(words, false);
}

static bool is_bracketed(const GString *text)
{
    int depth = 0;
    for (size_t i = 0; i < text->len; i++) {
        depth += (text->str[i] == '(') - (text->str[i] == ')');
        if (depth <= 0)
            return i > 0 && i == text->len - 1;
    }
    return false;
}

char *message_normalize_expression(const char *expression)
{
    static const char *const nulls[] = {"((void*)0)", "nullptr", "__null", "NULL"};
    GString *plain = g_string_new(NULL);
    g_autofree char *masked = message_without_addresses(expression);
    for (const char *at = masked; *at; at++)
        if (g_ascii_isgraph(*at))
            g_string_append_c(plain, *at);
    for (size_t i = 0; i < G_N_ELEMENTS(nulls); i++)
        g_string_replace(plain, nulls[i], "0", 0);
    while (is_bracketed(plain))
        g_string_erase(g_string_truncate(plain, plain->len - 1), 0, 1);
    return g_string_free(plain, false);
}

bool message_is_empty_check(const char *expression)
{
    return !*expression || name_listed(expression, "0 false FALSE");
}

bool message_expression_extends(const char *shorter, const char *longer)
{
    size_t size = strlen(shorter);
    if (g_str_has_prefix(longer, shorter) && g_str_has_prefix(longer + size, "&&\""))
        return !message_is_empty_check(shorter);
    const char *text = strchr(shorter, '"');
    while (size && strchr("\").!", shorter[size - 1]))
        size--;
    return text && shorter + size - text >= MESSAGE_STEM && !strncmp(shorter, longer, size);
}

static bool extends(const char *shorter, const char *longer)
{
    size_t size = strlen(shorter);
    return size >= MESSAGE_STEM && g_str_has_prefix(longer, shorter) && longer[size] == ' ';
}

static bool looks_like_value(char **words, guint index)
{
    const char *word = words[index];
    bool is_name = strpbrk(word, "_.$#") || (index > 0 && g_ascii_isupper(*word));
    return is_name || (index > 0 && g_str_equal(words[index - 1], "="));
}

/* The words that do not look like values, each followed by a space. */
static char *fixed_words(const char *message)
{
    g_auto(GStrv) words = g_strsplit(message, " ", -1);
    GString *fixed = g_string_new(NULL);
    for (guint i = 0; words[i]; i++)
        if (!looks_like_value(words, i))
            g_string_append_printf(fixed, "%s ", words[i]);
    return g_string_free(fixed, false);
}

MessageMatch message_compare(const char *a, const char *b)
{
    if (g_str_equal(a, b))
        return MESSAGE_EQUAL;
    g_auto(GStrv) words_a = g_strsplit(a, " ", -1);
    g_auto(GStrv) words_b = g_strsplit(b, " ", -1);
    guint count = g_strv_length(words_a), values = 0, others = 0;
    bool is_aligned = count == g_strv_length(words_b);
    for (guint i = 0; is_aligned && i < count; i++) {
        if (g_str_equal(words_a[i], words_b[i]))
            continue;
        if (looks_like_value(words_a, i) || looks_like_value(words_b, i))
            values++;
        else
            others += i + 1 < count ? 2 : 1;
    }
    if (is_aligned && !others && values * 2 < count)
        return MESSAGE_VALUES;
    if (extends(a, b) || extends(b, a))
        return MESSAGE_EXTENDED;
    g_autofree char *fixed_a = fixed_words(a), *fixed_b = fixed_words(b);
    bool is_close = (is_aligned && others <= 1) ||
                    (*fixed_a && g_str_has_prefix(fixed_b, fixed_a)) ||
                    (*fixed_b && g_str_has_prefix(fixed_a, fixed_b));
    return is_close ? MESSAGE_CLOSE : MESSAGE_DIFFERENT;
}
