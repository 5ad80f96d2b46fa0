#include "cli/print.h"

#include <stdbool.h>
#include <stdio.h>
#include <unistd.h>

#include "base/text.h"
#include "cli/terminal.h"

enum {
    WIDEST_CELL = 160
};

void print_json(const json_t *value)
{
    terminal_clear_progress();
    json_dumpf(value, stdout, JSON_INDENT(2) | JSON_ENCODE_ANY | JSON_REAL_PRECISION(9));
    putchar('\n');
}

static void print_styled(bool bold, const char *format, va_list arguments)
{
    g_autofree char *raw = g_strdup_vprintf(format, arguments);
    g_autofree char *line = text_printable(raw);
    bold = bold && isatty(STDOUT_FILENO) && !g_getenv("NO_COLOR");

    terminal_clear_progress();
    printf(bold ? "\033[1m%s\033[0m\n" : "%s\n", line);
}

void print_struct(const StructType *type, const void *value)
{
    g_autoptr(json_t) json = struct_to_json(type, value);
    print_json(json);
}

void print_struct_list(const StructType *type, const GPtrArray *list)
{
    g_autoptr(json_t) json = struct_list_to_json(type, list);
    print_json(json);
}

void print_line(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_styled(false, format, arguments);
    va_end(arguments);
}

void print_heading(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_styled(true, format, arguments);
    va_end(arguments);
}

void print_blank(void)
{
    print_line("%s", "");
}

void print_field(const char *label, const char *value)
{
    if (value && *value)
        print_line("%-13s %s", label, value);
}

struct Table {
    GStrv headings;
    guint columns;
    GPtrArray *cells; /* Row by row, the headings first. */
};

Table *table_new(const char *headings)
{
    Table *table = g_new0(Table, 1);
    table->headings = g_strsplit(headings, "\t", -1);
    table->columns = g_strv_length(table->headings);
    table->cells = g_ptr_array_new_with_free_func(g_free);
    for (char **heading = table->headings; *heading; heading++)
        g_ptr_array_add(table->cells, g_strdup(*heading + (**heading == '>')));
    return table;
}

void table_add(Table *table, ...)
{
    va_list cells;
    va_start(cells, table);
    for (guint i = 0; i < table->columns; i++) {
        const char *cell = va_arg(cells, const char *);
        g_ptr_array_add(table->cells, text_one_line(cell ? cell : "", WIDEST_CELL));
    }
    va_end(cells);
}

void table_print(Table *table)
{
    char **cells = (char **)table->cells->pdata;
    g_autofree int *widths = g_new0(int, table->columns);
    for (guint i = 0; i < table->cells->len; i++)
        widths[i % table->columns] =
            MAX(widths[i % table->columns], (int)g_utf8_strlen(cells[i], -1));

    for (guint row = 0; row < table->cells->len; row += table->columns) {
        g_autoptr(GString) line = g_string_new(NULL);
        for (guint column = 0; column < table->columns; column++) {
            const char *cell = cells[row + column];
            int gap = widths[column] - (int)g_utf8_strlen(cell, -1);
            int before = table->headings[column][0] == '>' ? gap : 0;
            g_string_append_printf(line, "%*s%s%*s", before, "", cell, gap - before + 2, "");
        }
        (row ? print_line : print_heading)("%s", g_strchomp(line->str));
    }
    g_strfreev(table->headings);
    g_ptr_array_unref(table->cells);
    g_free(table);
}
