#include "web/tables.h"

#include "base/list.h"
#include "base/units.h"
#include "web/charts.h"
#include "web/layout.h"

enum {
    CELLS_TO_SHOW = 10
};

typedef struct {
    unsigned by;
    guint limit;
    const json_t *filters;
} TableStyle;

/* The page of ROW's own runs: that of its test, or else their rates by test. */
static const char *row_url(Page *page, const RateRow *row, const TableStyle *style)
{
    g_autoptr(json_t) parameters = json_copy((json_t *)style->filters);
    each_dimension (dimension, style->by & ~(1U << BY_DAY))
        json_object_set_new(parameters, dimension_name(dimension),
                            json_text(rate_row_label(row, dimension)));
    if (row->day) {
        json_object_set_new(parameters, "since", json_text(row->day));
        json_object_set_new(parameters, "until", json_text(row->day));
    }
    if (!row->test)
        return page_url_of(page, "/rates", parameters);
    json_object_del(parameters, "test");
    g_autoptr(json_t) named = json_pack("{so}", "name", json_text(row->test));
    json_object_update(named, parameters);
    return page_url_of(page, "/test", named);
}

static void add_label(Page *page, const RateRow *row, Dimension dimension, const TableStyle *style)
{
    bool is_link = row->test ? dimension == BY_TEST
                             : (int)dimension == g_bit_nth_lsf(style->by, -1) &&
                                   rate_row_label(row, dimension);
    if (is_link)
        page_open_link(page, row_url(page, row, style));
    if (dimension == BY_COMMIT)
        part_commit(page, row->commit->sha, row->commit->subject);
    else
        html(page, "%s", page_format(page, "%s", rate_row_label(row, dimension) ?: ""));
    if (is_link)
        html(page, "</a>");
    html(page, " ");
    if (dimension == BY_WORKER && row->worker->flagged)
        part_badge(page, "flagged");
}

static const char *engine_label(const RateRow *row)
{
    return row->imported                ? "imported"
           : row->engine < ENGINE_COUNT ? engine_kind_name(row->engine)
                                        : NULL;
}

/* A phone has room for one column of labels, so the others are repeated under the first. */
static void add_labels(Page *page, const RateRow *row, const TableStyle *style, bool has_engines)
{
    Dimension first = g_bit_nth_lsf(style->by, -1);
    unsigned others = style->by & ~(1U << first);
    const char *engine = has_engines ? engine_label(row) ?: "" : NULL;
    html(page, "<td class=\"%s\">", dimension_name(first));
    add_label(page, row, first, style);
    html(page, "<small class=\"phone\">");
    each_dimension (dimension, others)
        add_label(page, row, dimension, style);
    if (engine)
        html(page, "%s ", engine);
    if (row->trend && row->trend->change != RATE_UNCHANGED)
        html(page, "<b>%s</b>", row->trend->text);
    html(page, "</small></td>");
    each_dimension (dimension, others) {
        html(page, "<td class=\"%s extra\">", dimension_name(dimension));
        add_label(page, row, dimension, style);
        html(page, "</td>");
    }
    if (engine)
        html(page, "<td class=\"engine extra\">%s </td>", engine);
}

static void add_rate_row(Page *page, const RateRow *row, const TableStyle *style, bool has_engines,
                         double scale)
{
    StatsText range = stats_range(row->failed, row->runs);
    html(page, "<tr>");
    add_labels(page, row, style, has_engines);
    html(page, "<td class=\"n extra\">%s</td><td class=\"n extra\">%s</td>",
         units_count(row->failed).text, units_count(row->runs).text);
    html(page, "<td class=\"n\"><b>%s</b><small class=\"phone\">%s<br>%s of %s</small></td>",
         stats_percent(row->interval.rate).text, range.text, units_count(row->failed).text,
         units_count(row->runs).text);
    html(page, "<td class=\"n quiet extra\">%s</td><td class=\"extra gauge\">", range.text);
    chart_interval(page, row->interval, scale);
    if (row->trend) {
        html(page, "</td><td class=\"trend\"><div>");
        chart_trend(page, row->trend);
        html(page, "<span class=\"extra %s\">%s</span></div>", rate_change_name(row->trend->change),
             row->trend->text);
    }
    html(page, "</td></tr>");
}

static void add_rate_table(Page *page, const GPtrArray *rows, const TableStyle *style)
{
    const RateRow *first = rows->pdata[0];
    double scale = 0;
    bool has_engines = false;
    each_in (const RateRow, row, rows) {
        scale = MAX(scale, 1.5 * row->interval.rate);
        has_engines |= engine_label(row) != NULL;
    }
    g_autoptr(GString) headings = g_string_new(NULL);
    each_dimension (dimension, style->by)
        g_string_append_printf(headings, "%s%s\t", headings->len ? "~" : "",
                               dimension_name(dimension));
    g_string_append_printf(
        headings, "%s>~Failed\t>~%s\t>%s\t>~95%% interval\t~%s", has_engines ? "~engine\t" : "",
        first->stalls ? "Runs with stalls" : "Plain runs",
        first->stalls ? "Rate with stalls" : "Rate", first->trend ? "\tTrend" : "");

    table_begin(page, headings->str);
    each_in (const RateRow, row, rows)
        add_rate_row(page, row, style, has_engines, scale);
    table_end(page);
}

/* True if it left rows out. */
static bool add_rate_tables(Page *page, const GPtrArray *rows, const TableStyle *style)
{
    bool cut = false;
    for (int stalls = 0; stalls <= 1; stalls++) {
        g_autoptr(GPtrArray) chosen = rate_rows_with_stalls(rows, stalls);
        cut |= chosen->len > style->limit;
        g_ptr_array_set_size(chosen, (int)MIN(chosen->len, style->limit));
        if (chosen->len)
            add_rate_table(page, chosen, style);
    }
    return cut;
}

void part_rate_tables(Page *page, const RateTable *table, guint limit, const json_t *filters)
{
    add_rate_tables(page, table->rows, &(TableStyle){table->by, limit, filters});
}

static bool spans_several(const GPtrArray *rows, Dimension dimension)
{
    return rows->len && g_strcmp0(rate_row_label(rows->pdata[0], dimension),
                                  rate_row_label(rows->pdata[rows->len - 1], dimension)) != 0;
}

void part_study(Page *page, const RateStudy *study, const json_t *filters)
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
    bool in_folder = page_context(page)->files;
    bool cut =
        add_rate_tables(page, study->cells, &(TableStyle){BY_CELL_BITS, CELLS_TO_SHOW, filters});
    g_autoptr(json_t) by_cell = json_copy((json_t *)filters);
    json_object_set_new(by_cell, "by", json_string("cell"));
    if (cut || !in_folder) {
        html(page, "<p class=\"rest\">%s",
             cut ? page_format(page, "Each table has only its worst %d. ", CELLS_TO_SHOW) : "");
        page_link(page, page_url_of(page, "/rates", by_cell),
                  in_folder ? "farm rates --by cell has all." : "All cells");
        html(page, "</p>");
    }
    card_end(page);
}

static void add_run(Page *page, const RunSummary *run)
{
    const char *path = page_format(page, "/runs/%s", units_id(run->id).text);
    const char *url =
        page_url(page, path, "failure", run->case_name ? units_id(run->failure).text : "", NULL);
    const char *cell = page_format(page, "%s · %s", arch_name(run->arch), run->config);
    const char *purpose =
        page_format(page, "%s%s", purpose_name(run->purpose), run->stalls ? ", with stalls" : "");
    html(page, "<tr><td>");
    page_link(page, page_format(page, "%s#failure", url), units_id(run->id).text);
    html(page, "</td><td class=\"extra\">");
    part_badge(page, outcome_name(run->outcome));
    html(page, "</td><td class=\"test\">");
    part_test_link(page, run->test);
    html(page,
         "<small>%s</small><small class=\"phone\">%s · %s · %s</small></td><td class=\"config "
         "extra\">%s</td>"
         "<td class=\"extra\"><code>%s</code></td><td class=\"extra\">%s</td><td class=\"n\">",
         page_format(page, "%s", run->case_name ?: ""), outcome_name(run->outcome), cell, purpose,
         cell, page_format(page, "%.10s", run->commit ?: ""), purpose);
    part_time(page, run->finished);
    html(page, "</td></tr>");
}

void part_runs(Page *page, const GPtrArray *runs)
{
    table_begin(page, "Run\t~Outcome\tTest\t~Cell\t~Commit\t~Purpose\t>When");
    each_in (const RunSummary, run, runs)
        add_run(page, run);
    table_end(page);
}

void part_runs_card(Page *page, const char *title, const RunList *list, const json_t *filters)
{
    if (!list->runs->len)
        return;
    card_begin(page, "wide", title, RUN_ORDER_HINT);
    part_runs(page, list->runs);
    if (list->total > list->runs->len) {
        html(page, "<p class=\"rest\">The first %u of %s. ", list->runs->len,
             units_count(list->total).text);
        page_link(page, page_url_of(page, "/runs", filters),
                  page_context(page)->files ? "The dashboard has all." : "Show all");
        html(page, "</p>");
    }
    card_end(page);
}
