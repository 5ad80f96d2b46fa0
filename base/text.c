#include "base/text.h"

#include <stdbool.h>

static bool reorders_text(gunichar c)
{
    return (c >= 0x202a && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069);
}

/* CI systems obey such lines in a job's output. */
static bool starts_ci_command(const char *text, const char *at)
{
    if (*at == '#')
        return g_str_has_prefix(at, "##[") || g_str_has_prefix(at, "##vso[") ||
               g_str_has_prefix(at, "##teamcity[");
    if (at[0] != ':' || at[1] != ':')
        return false;
    while (at > text && (at[-1] == ' ' || at[-1] == '\t'))
        at--;
    return at == text || at[-1] == '\n';
}

static char *write_out(const char *text, bool ci_commands)
{
    g_autofree char *valid = g_utf8_make_valid(text, -1);
    GString *safe = g_string_sized_new(strlen(valid));

    for (const char *at = valid; *at; at = g_utf8_next_char(at)) {
        gunichar c = g_utf8_get_char(at);
        if (c == '\r' && at[1] == '\n')
            continue;
        if (reorders_text(c))
            g_string_append_printf(safe, "\\u%04x", c);
        else if ((g_unichar_iscntrl(c) && c != '\n' && c != '\t') ||
                 (ci_commands && starts_ci_command(valid, at)))
            g_string_append_printf(safe, "\\x%02x", c);
        else
            g_string_append_unichar(safe, c);
    }
    return g_string_free(safe, FALSE);
}

char *text_visible(const char *text)
{
    return write_out(text, false);
}

char *text_printable(const char *text)
{
    return write_out(text, true);
}

char *text_one_line(const char *text, size_t width)
{
    g_autofree char *line = g_strdelimit(text_printable(text), "\n\t", ' ');
    if ((size_t)g_utf8_strlen(line, -1) <= width)
        return g_steal_pointer(&line);
    *g_utf8_offset_to_pointer(line, (glong)MAX(width, 1) - 1) = '\0';
    return g_strconcat(line, "…", NULL);
}

enum {
    LONGEST_WORD = 63
};

/* Edits between two words, in any case, a swap of neighbours being one. */
static int distance(const char *a, const char *b)
{
    int n = (int)strnlen(a, LONGEST_WORD);
    int m = (int)strnlen(b, LONGEST_WORD);
    int edits[LONGEST_WORD + 1][LONGEST_WORD + 1] = {0};

    for (int i = 0; i <= n; i++) {
        for (int j = 0; j <= m; j++) {
            int best = i + j;
            if (i && j) {
                int differ = g_ascii_tolower(a[i - 1]) != g_ascii_tolower(b[j - 1]);
                best = MIN(MIN(edits[i - 1][j], edits[i][j - 1]) + 1, edits[i - 1][j - 1] + differ);
            }
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                best = MIN(best, edits[i - 2][j - 2] + 1);
            edits[i][j] = best;
        }
    }
    return edits[n][m];
}

char *text_suggest(const char *word, const char *const *choices)
{
    const char *nearest = NULL;
    int least = (int)strnlen(word, LONGEST_WORD) / 3 + 2;

    for (; *choices; choices++) {
        int edits = distance(word, *choices);
        if (edits < least) {
            least = edits;
            nearest = *choices;
        }
    }
    return nearest ? g_strdup_printf("; did you mean '%s'?", nearest) : g_strdup("");
}

char *text_shell_join(const char *const *words)
{
    static const char plain[] = G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "_-+=/.,:@%";
    GString *line = g_string_new(NULL);

    for (; *words; words++) {
        bool as_it_is = **words && !(*words)[strspn(*words, plain)];
        g_autofree char *word = as_it_is ? g_strdup(*words) : g_shell_quote(*words);
        g_string_append_printf(line, "%s%s", line->len ? " " : "", word);
    }
    return g_string_free(line, FALSE);
}

int text_index(const char *name, const char *const *names, size_t count)
{
    for (size_t i = 0; name && i < count; i++)
        if (g_ascii_strcasecmp(name, names[i]) == 0)
            return (int)i;
    return -1;
}

const char *text_plural(gint64 count)
{
    return count == 1 ? "" : "s";
}

int text_compare(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}
