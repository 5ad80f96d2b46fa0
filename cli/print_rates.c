#include "cli/print_rates.h"

#include "base/units.h"
#include "cli/print.h"

enum {
    MOST_COLUMNS = BY_COUNT + 4, /* Every dimension and four figures, or fewer and a trend. */
    CELLS_TO_SHOW = 6,
};

static char *format_label(const RateRow *row, Dimension dimension)
{
    const char *label = rate_row_label(row, dimension);
    if (dimension == BY_COMMIT)
        return label ? g_strdup_printf("%.10s %.50s", label, row->commit->subject ?: "")
                     : g_strdup("-");
    bool flagged = dimension == BY_WORKER && row->worker->flagged;
    return g_strconcat(label, flagged ? " (flagged)" : "", NULL);
}

static void add_row(Table *table, const RateRow *row, unsigned by)
{
    char *cells[MOST_COLUMNS] = {0};
    size_t count = 0;
    each_dimension (dimension, by)
        cells[count++] = format_label(row, dimension);
    cells[count++] = g_strdup(units_count(row->failed).text);
    cells[count++] = g_strdup(units_count(row->runs).text);
    cells[count++] = g_strdup(stats_percent(row->interval.rate).text);
    cells[count++] = g_strdup(stats_range(row->failed, row->runs).text);
    if (row->trend)
        cells[count++] = g_strdup(row->trend->text);
    table_add(table, cells[0], cells[1], cells[2], cells[3], cells[4], cells[5], cells[6], cells[7],
              cells[8], cells[9], cells[10]);
    while (count)
        g_free(cells[--count]);
}

static Table *new_table(unsigned by, const RateRow *first)
{
    g_autoptr(GString) headings = g_string_new(NULL);
    each_dimension (dimension, by)
        g_string_append_printf(headings, "%s\t", dimension_name(dimension));
    g_string_append_printf(headings, ">failed\t>%s\t>rate\t95%% interval%s",
                           first->stalls ? "runs with stalls" : "plain runs",
                           first->trend ? "\ttrend" : "");
    return table_new(g_string_ascii_up(headings)->str);
}

void print_rate_rows(const GPtrArray *rows, unsigned by, size_t limit, const char *rest)
{
    bool printed = false;
    for (int stalls = 0; stalls <= 1; stalls++) {
        g_autoptr(GPtrArray) chosen = rate_rows_with_stalls(rows, stalls);
        if (!chosen->len)
            continue;
        Table *table = new_table(by, chosen->pdata[0]);
        for (size_t i = 0; i < MIN(chosen->len, limit); i++)
            add_row(table, chosen->pdata[i], by);
        if (printed)
            print_blank();
        table_print(table);
        if (chosen->len > limit)
            print_line("… and more (%s)", rest);
        printed = true;
    }
}

void print_cluster_rates(ClusterId cluster, const RateStudy *study)
{
    if (!study->cells->len)
        return;
    print_blank();
    print_heading("Rates");
    for (char **finding = study->findings; *finding; finding++)
        print_line("- %s", *finding);
    g_autofree char *rest =
        g_strdup_printf("farm rates --by cell --cluster %s", units_id(cluster).text);
    print_rate_rows(study->cells, BY_CELL_BITS, CELLS_TO_SHOW, rest);
}
