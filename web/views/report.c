#include "controller/model/rates/query.h"
#include "controller/model/rates/rows.h"
#include "controller/report/night/night_report.h"
#include "web/layout.h"
#include "web/views.h"

static json_t *read_report(const Question *question, GError **error)
{
    const char *text = question_parameter(question, "since");
    Micros since = NIGHT_LAST_RUN;
    if (text && !rates_parse_moment(text, &since, error))
        return NULL;
    return night_report_read(question->store, question->context->project, since, error);
}

static void show_section(Page *page, const char *title, const json_t *items)
{
    g_autoptr(json_t) first = json_array();
    each_item (item, items)
        if (item_index < NIGHT_LISTED)
            json_array_append(first, (json_t *)item);
    size_t count = json_array_size(items);
    card_begin(page, "wide", title,
               count > NIGHT_LISTED ? page_format(page, "The first %d of %zu.", NIGHT_LISTED, count)
                                    : "");
    part_news(page, first);
    card_end(page);
}

static void show_quarantine(Page *page, const json_t *tests)
{
    card_begin(page, "wide", "Quarantine", "These run at a low share, and do not fail the night.");
    html(page, "<ul class=\"news\">");
    each_item (test, tests) {
        html(page, "<li>");
        part_badge(page, json_get_bool(test, "fit") ? "fit" : "held");
        html(page, "<div>");
        part_test_link(page, json_get_text(test, "test"));
        html(page, "<p>%s</p></div></li>", page_text(page, test, "text"));
    }
    html(page, "</ul>");
    card_end(page);
}

static void show_untested(Page *page, const json_t *groups)
{
    card_begin(page, "wide", "Not tested", "");
    table_begin(page, ">Cells\tWhy");
    each_item (group, groups) {
        const json_t *cells = json_object_get(group, "cells");
        html(page, "<tr><td class=\"n\">%s</td><td class=\"test\">%s<small>%s%s</small></td></tr>",
             page_count(page, group, "count"), page_text(page, group, "reason"),
             page_list(page, cells),
             json_get_int(group, "count") > (int64_t)json_array_size(cells) ? ", …" : "");
    }
    table_end(page);
    card_end(page);
}

static void show_report(Page *page, const json_t *digest)
{
    g_autofree char *totals = night_report_totals(digest);
    layout_begin(page, "Report", "/report", false);
    html(page, "<div class=\"heading\"><h1>Report</h1><p>%s</p></div><div class=\"figures\">",
         totals);
    for (const NightSection *section = night_sections; section->key; section++)
        part_figure(
            page, section->title,
            page_format(page, "%zu", json_array_size(json_object_get(digest, section->key))), "");
    html(page, "</div>");
    if (!json_get_int(digest, "passed") && !json_get_int(digest, "failed"))
        html(page, "<p class=\"warning\">Nothing was tested. A report covers the latest <code>farm "
                   "run</code>.</p>");
    g_autoptr(GPtrArray) flagged = struct_list_from_json(
        &flagged_worker_type, json_object_get(digest, "flagged_workers"), NULL);
    part_flagged_workers(page, flagged);

    for (const NightSection *section = night_sections; section->key; section++)
        if (json_array_size(json_object_get(digest, section->key)))
            show_section(page, section->title, json_object_get(digest, section->key));
    if (json_array_size(json_object_get(digest, "quarantine")))
        show_quarantine(page, json_object_get(digest, "quarantine"));
    if (json_array_size(json_object_get(digest, "untested")))
        show_untested(page, json_object_get(digest, "untested"));
}

const View report_view = {.read_json = read_report, .show_json = show_report};
