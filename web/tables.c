/* The parts of layout.h that show rates and runs. */
#include "base/process.h"
#include "base/stats.h"
#include "web/charts.h"
#include "web/layout.h"

enum {
    CELLS_TO_SHOW = 10
};

static void add_name(Page *page, const json_t *row, const char *member)
{
    if (g_str_equal(member, "test"))
        part_test_link(page, row);
    else if (g_str_equal(member, "commit"))
        part_commit(page, row);
    else
        html(page, "%s ", page_text(page, row, member));
    if (g_str_equal(member, "worker") && json_get_bool(row, "flagged"))
        part_badge(page, "flagged");
}

/* On a phone the other names go under the first, and the interval under the rate. */
static void add_rate_row(Page *page, const json_t *row, const char *const *by, double scale)
{
    int64_t failed = json_get_int(row, "failed");
    int64_t runs = json_get_int(row, "runs");
    html(page, "<tr><td class=\"%s\">", by[0]);
    add_name(page, row, by[0]);
    html(page, "<small class=\"phone\">");
    for (const char *const *member = by + 1; *member; member++)
        add_name(page, row, *member);
    html(page, "</small></td>");
    for (const char *const *member = by + 1; *member; member++) {
        html(page, "<td class=\"%s extra\">", *member);
        add_name(page, row, *member);
        html(page, "</td>");
    }
    StatsText range = stats_range(failed, runs);
    html(page, "<td class=\"n\">%s</td><td class=\"n\">%s</td>", page_count(page, row, "failed"),
         page_count(page, row, "runs"));
    html(page, "<td class=\"n\"><b>%s</b><small class=\"phone\">%s</small></td>",
         stats_percent(stats_interval(failed, runs).rate).text, range.text);
    html(page, "<td class=\"n quiet extra\">%s</td><td class=\"extra gauge\">", range.text);
    chart_interval(page, stats_interval(failed, runs), scale);
    html(page, "</td></tr>");
}

static void add_rate_table(Page *page, const json_t *rows, const char *const *by, bool stalls)
{
    double scale = 0;
    each_item (row, rows)
        scale = MAX(scale, 1.5 * json_number_value(json_object_get(row, "rate")));
    g_autofree char *names = g_strjoinv("\t~", (char **)by);
    table_begin(page, page_format(page, "%s\t>Failed\t>%s\t>Rate\t>~95%% interval\t~", names,
                                  stalls ? "Runs with stalls" : "Plain runs"));
    each_item (row, rows)
        add_rate_row(page, row, by, scale);
    table_end(page);
}

void part_rate_tables(Page *page, const json_t *rows, const char *const *by, size_t limit)
{
    for (int stalls = 0; stalls <= 1; stalls++) {
        g_autoptr(json_t) chosen = rows_with_stalls(rows, stalls);
        while (json_array_size(chosen) > limit)
            json_array_remove(chosen, json_array_size(chosen) - 1);
        if (json_array_size(chosen))
            add_rate_table(page, chosen, by, stalls);
    }
}

static bool spans_several(const json_t *rows, const char *key)
{
    return g_strcmp0(json_get_text(json_array_get(rows, 0), key),
                     json_get_text(json_array_get(rows, json_array_size(rows) - 1), key)) != 0;
}

void part_study(Page *page, const json_t *study)
{
    const json_t *cells = json_object_get(study, "cells");
    const json_t *commits = json_object_get(study, "commits");
    const json_t *days = json_object_get(study, "days");
    if (!json_array_size(cells))
        return;
    const char *scope = json_get_bool(study, "partial")
                            ? page_format(page, "In the %s tests where it comes most.",
                                          page_count(page, study, "tests"))
                            : "";
    if (spans_several(commits, "commit"))
        chart_rate_cards(page, commits, "commit");
    else if (spans_several(days, "day"))
        chart_rate_cards(page, days, "day");
    card_begin(page, "wide", "Rates by cell", page_format(page, "The worst first. %s", scope));
    part_rate_tables(page, cells, STRINGS("test", "arch", "config", "flavour", "engine"),
                     CELLS_TO_SHOW);
    card_end(page);
}

void part_runs(Page *page, const json_t *runs)
{
    table_begin(page, "Run\tOutcome\tTest\tCell\t~Commit\t~Purpose\t>When");
    each_item (run, runs) {
        const char *id = page_text(page, run, "id");
        html(page, "<tr><td>");
        page_link(page, page_format(page, "/runs/%s#failure", id), id);
        html(page, "</td><td>");
        part_badge(page, page_text(page, run, "outcome"));
        html(page, "</td><td class=\"test\">");
        part_test_link(page, run);
        html(page,
             "</td><td class=\"config\">%s · %s</td><td class=\"extra\"><code>%s</code></td><td "
             "class=\"extra\">%s%s</td><td class=\"n\">",
             page_text(page, run, "arch"), page_text(page, run, "config"),
             page_format(page, "%.10s", page_text(page, run, "commit")),
             page_text(page, run, "purpose"), json_get_bool(run, "stalls") ? ", with stalls" : "");
        part_time(page, json_get_int(run, "finished"));
        html(page, "</td></tr>");
    }
    table_end(page);
}
