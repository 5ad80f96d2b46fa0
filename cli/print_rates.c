#include "cli/print_rates.h"

#include "base/json_items.h"
#include "base/stats.h"
#include "base/units.h"
#include "cli/print.h"

enum {
    MOST_COLUMNS = 11, /* Every dimension, and four figures. */
    CELLS_TO_SHOW = 6,
};

static char *name_in(const json_t *row, const char *member)
{
    const char *name = json_get_text(row, member);
    const char *subject = json_get_text(row, "subject");
    if (g_str_equal(member, "commit"))
        return name ? g_strdup_printf("%.10s %.50s", name, subject ? subject : "") : g_strdup("-");
    bool flagged = g_str_equal(member, "worker") && json_get_bool(row, "flagged");
    return g_strconcat(name, flagged ? " (flagged)" : "", NULL);
}

static void add_row(Table *table, const json_t *row, const char *const *by)
{
    int64_t failed = json_get_int(row, "failed");
    int64_t runs = json_get_int(row, "runs");
    char *cells[MOST_COLUMNS] = {0};
    size_t count = 0;
    for (; *by; by++)
        cells[count++] = name_in(row, *by);
    cells[count++] = g_strdup(units_count(failed).text);
    cells[count++] = g_strdup(units_count(runs).text);
    cells[count++] = g_strdup(stats_percent(stats_interval(failed, runs).rate).text);
    cells[count++] = g_strdup(stats_range(failed, runs).text);
    table_add(table, cells[0], cells[1], cells[2], cells[3], cells[4], cells[5], cells[6], cells[7],
              cells[8], cells[9], cells[10]);
    while (count)
        g_free(cells[--count]);
}

void print_rate_rows(const json_t *rows, const char *const *by, size_t limit)
{
    g_autofree char *names = g_strjoinv("\t", (char **)by);
    g_autofree char *upper = g_ascii_strup(names, -1);
    bool printed = false;
    for (int stalls = 0; stalls <= 1; stalls++) {
        g_autofree char *headings =
            g_strconcat(upper, "\t>FAILED\t>", stalls ? "RUNS WITH STALLS" : "PLAIN RUNS",
                        "\t>RATE\t95% INTERVAL", NULL);
        Table *table = NULL;
        size_t count = 0;
        each_item (row, rows) {
            if (json_get_bool(row, "stalls") != stalls || count++ >= limit)
                continue;
            table = table ? table : table_new(headings);
            add_row(table, row, by);
        }
        if (!table)
            continue;
        if (printed)
            print_blank();
        table_print(table);
        if (count > limit)
            print_line("…");
        printed = true;
    }
}

void print_cluster_rates(const json_t *cluster)
{
    const json_t *rates = json_object_get(cluster, "rates");
    const json_t *cells = json_object_get(rates, "cells");
    if (!json_array_size(cells))
        return;
    print_blank();
    print_heading("Rates");
    each_item (finding, json_object_get(rates, "findings"))
        print_line("- %s", json_string_value(finding));
    print_rate_rows(cells, (const char *const[]){"test", "arch", "config", "flavour", NULL},
                    CELLS_TO_SHOW);
}
