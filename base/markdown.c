#include "base/markdown.h"

#include "base/text.h"

/* Backticks: at least LEAST, and more than TEXT has in a row. */
static char *fence_for(const char *text, size_t least)
{
    for (const char *at = text; (at = strchr(at, '`')); at += strspn(at, "`"))
        least = MAX(least, strspn(at, "`") + 1);
    return g_strnfill(least, '`');
}

void markdown_code(GString *page, const char *text)
{
    g_autofree char *line = g_strdelimit(text_printable(text), "\n\t", ' ');
    g_autofree char *fence = fence_for(line, 1);
    const char *gap = strchr(line, '`') || !*line ? " " : "";
    g_string_append_printf(page, "%s%s%s%s%s", fence, gap, line, *line ? gap : "", fence);
}

void markdown_block(GString *page, const char *text)
{
    g_autofree char *lines = g_strchomp(text_printable(text));
    g_autofree char *fence = fence_for(lines, 3);
    g_string_append_printf(page, "%stext\n%s\n%s\n\n", fence, lines, fence);
}
