#include "web/tables.h"

#include "base/list.h"
#include "base/units.h"
#include "web/charts.h"
#include "web/layout.h"

enum {
    CELLS_TO_SHOW = 10
};

static void add_label(Page *page, const RateRow *row, Dimension dimension)
{
    if (dimension == BY_TEST)
        part_test_link(page, row->test);
    else if (dimension == BY_COMMIT)
        part_commit(page, row->commit->sha, row->commit->subject);
    else
        html(page, "%s ", page_format(page, "%s", rate_row_label(row, dimension) ?: ""));
    if (dimension == BY_WORKER && row->worker->flagged)
        part_badge(page, "flagged");
}

/* A phone has room for one column of labels, so the others are repeated under the first. */
static void add_labels(Page *page, const RateRow *row, unsigned by)
{
    Dimension first = g_bit_nth_lsf(by, -1);
    unsigned others = by & ~(1U << first);
    const char *engine = row->engine < ENGINE_COUNT ? engine_kind_name(row->engine) : NULL;
    html(page, "<td class=\"%s\">", dimension_name(first));
    add_label(page, row, first);
    html(page, "<small class=\"phone\">");
    each_dimension (dimension, others)
        add_label(page, row, dimension);
    if (engine)
        html(page, "%s ", engine);
    html(page, "</small></td>");
    each_dimension (dimension, others) {
        html(page, "<td class=\"%s extra\">", dimension_name(dimension));
        add_label(page, row, dimension);
        html(page, "</td>");
    }
    if (engine)
        html(page, "<td class=\"engine extra\">%s </td>", engine);
}

static void add_rate_row(Page *page, const RateRow *row, unsigned by, double scale)
{
    StatsText range = stats_range(row->failed, row->runs);
    html(page, "<tr>");
    add_labels(page, row, by);
    html(page, "<td class=\"n\">%s</td><td class=\"n\">%s</td>", units_count(row->failed).text,
         units_count(row->runs).text);
    html(page, "<td class=\"n\"><b>%s</b><small class=\"phone\">%s</small></td>",
         stats_percent(row->interval.rate).text, range.text);
    html(page, "<td class=\"n quiet extra\">%s</td><td class=\"extra gauge\">", range.text);
    chart_interval(page, row->interval, scale);
    html(page, "</td></tr>");
}

static void add_rate_table(Page *page, const GPtrArray *rows, unsigned by)
{
    const RateRow *first = rows->pdata[0];
    g_autoptr(GString) headings = g_string_new(NULL);
    each_dimension (dimension, by)
        g_string_append_printf(headings, "%s%s\t", headings->len ? "~" : "",
                               dimension_name(dimension));
    g_string_append_printf(headings, "%s>Failed\t>%s\t>Rate\t>~95%% interval\t~",
                           first->engine < ENGINE_COUNT ? "~engine\t" : "",
                           first->stalls ? "Runs with stalls" : "Plain runs");
    double scale = 0;
    each_in (const RateRow, row, rows)
        scale = MAX(scale, 1.5 * row->interval.rate);

    table_begin(page, headings->str);
    each_in (const RateRow, row, rows)
        add_rate_row(page, row, by, scale);
    table_end(page);
}

static void add_rate_tables(Page *page, const GPtrArray *rows, unsigned by, guint limit)
{
    for (int stalls = 0; stalls <= 1; stalls++) {
        g_autoptr(GPtrArray) chosen = rate_rows_with_stalls(rows, stalls);
        g_ptr_array_set_size(chosen, (int)MIN(chosen->len, limit));
        if (chosen->len)
            add_rate_table(page, chosen, by);
    }
}

void part_rate_tables(Page *page, const RateTable *table)
{
    add_rate_tables(page, table->rows, table->by, G_MAXUINT);
}

static bool spans_several(const GPtrArray *rows, Dimension dimension)
{
    return rows->len && g_strcmp0(rate_row_label(rows->pdata[0], dimension),
                                  rate_row_label(rows->pdata[rows->len - 1], dimension)) != 0;
}

void part_study(Page *page, const RateStudy *study)
{
    if (!study->cells->len)
        return;
    const char *scope = study->partial ? page_format(page, "In the %s tests where it comes most.",
                                                     units_count(study->tests).text)
                                       : "";
    if (spans_several(study->commits, BY_COMMIT))
        chart_rate_cards(page, study->commits, BY_COMMIT);
    else if (spans_several(study->days, BY_DAY))
        chart_rate_cards(page, study->days, BY_DAY);
    card_begin(page, "wide", "Rates by cell", page_format(page, "The worst first. %s", scope));
    add_rate_tables(page, study->cells, BY_CELL_BITS, CELLS_TO_SHOW);
    card_end(page);
}

void part_runs(Page *page, const GPtrArray *runs)
{
    table_begin(page, "Run\tOutcome\tTest\tCell\t~Commit\t~Purpose\t>When");
    each_in (const RunSummary, run, runs) {
        const char *id = page_format(page, "%" G_GINT64_FORMAT, run->id);
        html(page, "<tr><td>");
        page_link(page, page_format(page, "/runs/%s#failure", id), id);
        html(page, "</td><td>");
        part_badge(page, outcome_name(run->outcome));
        html(page, "</td><td class=\"test\">");
        part_test_link(page, run->test);
        html(page,
             "</td><td class=\"config\">%s · %s</td><td class=\"extra\"><code>%s</code></td><td "
             "class=\"extra\">%s%s</td><td class=\"n\">",
             arch_name(run->arch), page_format(page, "%s", run->config),
             page_format(page, "%.10s", run->commit ?: ""), purpose_name(run->purpose),
             run->stalls ? ", with stalls" : "");
        part_time(page, run->finished);
        html(page, "</td></tr>");
    }
    table_end(page);
}
