#include "base/list.h"
#include "base/units.h"
#include "controller/model/rates/query.h"
#include "controller/report/night/read.h"
#include "controller/report/night/text.h"
#include "web/layout.h"
#include "web/lists.h"
#include "web/views.h"

static void *read_report(const ViewArgs *args, GError **error)
{
    const char *text = view_parameter(args, "since");
    Micros since = NIGHT_LAST_RUN;
    if (text && !rates_parse_moment(text, &since, error))
        return NULL;
    return night_report_read(args->store, args->context->project, since, error);
}

static void show_section(Page *page, const char *title, const GPtrArray *items)
{
    card_begin(page, "wide", title, "");
    part_news(page, items,
              part_limit(page, page_format(page, "under %s", title), items->len, NIGHT_LISTED));
    card_end(page);
}

static void show_quarantine(Page *page, const GPtrArray *tests)
{
    card_begin(page, "wide", "Quarantine", "These run at a low share, and do not fail the night.");
    html(page, "<ul class=\"news\">");
    each_in (const QuarantinedTest, test, tests) {
        html(page, "<li>");
        part_badge(page, test->fit ? "fit" : "held");
        html(page, "<div>");
        part_test_link(page, test->test);
        html(page, "<p>%s</p></div></li>", test->text);
    }
    html(page, "</ul>");
    card_end(page);
}

static void show_untested(Page *page, const GPtrArray *groups)
{
    card_begin(page, "wide", "Not tested", "");
    table_begin(page, ">Cells\tWhy");
    each_in (const UntestedGroup, group, groups) {
        g_autofree char *names = g_strjoinv(", ", group->cells);
        html(page, "<tr><td class=\"n\">%s</td><td class=\"test\">%s<small>%s%s</small></td></tr>",
             units_count(group->count).text, page_format(page, "%s", group->reason),
             page_format(page, "%s", names),
             group->count > g_strv_length(group->cells) ? ", …" : "");
    }
    table_end(page);
    card_end(page);
}

static void show_report(Page *page, const void *data)
{
    const NightReport *report = data;
    g_autofree char *totals = night_report_totals(report);
    layout_begin(page, "Report", "/report", false);
    html(page, "<div class=\"heading\"><h1>Report</h1><p>%s</p></div><div class=\"figures\">",
         totals);
    for (NightSection section = 0; section < NIGHT_SECTION_COUNT; section++)
        part_figure(page, night_section_title(section),
                    page_format(page, "%u", report->sections[section]->len), "");
    html(page, "</div>");
    if (!night_report_tested_anything(report))
        html(page, "<p class=\"warning\">Nothing was tested. A report covers the latest <code>farm "
                   "run</code>.</p>");
    part_flagged_workers(page, report->flagged_workers);

    for (NightSection section = 0; section < NIGHT_SECTION_COUNT; section++)
        if (report->sections[section]->len)
            show_section(page, night_section_title(section), report->sections[section]);
    if (report->quarantine->len)
        show_quarantine(page, report->quarantine);
    if (report->coverage->untested->len)
        show_untested(page, report->coverage->untested);
}

const View report_view = {.type = &night_report_type, .read = read_report, .show = show_report};
