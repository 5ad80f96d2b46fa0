#include "base/list.h"
#include "base/units.h"
#include "controller/model/rates/query.h"
#include "controller/report/night/final.h"
#include "controller/report/night/read.h"
#include "controller/report/night/text.h"
#include "controller/store/night_log.h"
#include "web/layout.h"
#include "web/lists.h"
#include "web/views.h"

enum {
    NIGHTS_SHOWN = 8
};

typedef struct {
    NightReport *report;
    NightList *nights;
} ReportPage;
DECLARE_STRUCT_TYPE(ReportPage, report_page)
STRUCT_TYPE(ReportPage, report_page,
            STRUCT_FIELD(ReportPage, report, NightReport, night_report_type, .flat = true),
            STRUCT_FIELD(ReportPage, nights, NightList, night_list_type, .hidden = true));

static void *read_report(const ViewArgs *args, GError **error)
{
    const char *text = view_parameter(args, "since");
    const char *project = args->context->project;
    Micros since = 0;
    if ((text && !rates_parse_moment(text, &since, error)) || !night_end_killed(args->store, error))
        return NULL;
    g_autoptr(ReportPage) page = g_new0(ReportPage, 1);
    page->report = text ? night_report_since(args->store, project, since, error)
                        : night_report_read(args->store, project, args->id, error);
    page->nights = page->report ? store_list_nights(args->store, 0, NIGHTS_SHOWN, error) : NULL;
    return page->nights ? g_steal_pointer(&page) : NULL;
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

static void show_untested_cells(Page *page, const UntestedGroup *group)
{
    int named = (int)g_strv_length(group->cells);
    g_autofree char *names = g_strjoinv(", ", group->cells);
    if (named <= NIGHT_CELLS_NAMED)
        html(page, "<small>%s</small>", page_format(page, "%s", names));
    else
        html(page, "<details><summary>%s</summary><small>%s</small></details>",
             group->count > named
                 ? page_format(page, "The first %s; `farm plan --all` lists every cell",
                               units_count(named).text)
                 : "Which",
             page_format(page, "%s", names));
}

static void show_untested(Page *page, const GPtrArray *groups)
{
    card_begin(page, "wide", "Not tested", "");
    guint shown = part_limit(page, "reasons", groups->len, NIGHT_LISTED);
    table_begin(page, ">Cells\tWhy");
    for (guint i = 0; i < shown; i++) {
        const UntestedGroup *group = groups->pdata[i];
        html(page, "<tr><td class=\"n\">%s</td><td class=\"test\">%s",
             units_count(group->count).text, page_format(page, "%s", group->reason));
        show_untested_cells(page, group);
        html(page, "</td></tr>");
    }
    table_end(page);
    card_end(page);
}

void report_show(Page *page, const NightReport *report)
{
    g_autofree char *totals = night_report_totals(report);
    g_auto(GStrv) warnings = night_report_warnings(report);
    const char *title = report->night
                            ? page_format(page, "Report on night %s", units_id(report->night).text)
                            : "Report";
    layout_begin(page, title, "/report", report->state == NIGHT_RUNNING);
    html(page, "<div class=\"heading\"><h1>%s</h1><p>%s</p></div>", title, totals);
    for (char **warning = warnings; *warning; warning++)
        html(page, "<p class=\"warning\">%s</p>", *warning);
    html(page, "<div class=\"figures\">");
    for (NightSection section = 0; section < NIGHT_SECTION_COUNT; section++)
        part_figure(page, night_section_title(section),
                    page_format(page, "%u", report->sections[section]->len), "");
    html(page, "</div>");
    if (!night_report_tested_anything(report))
        html(page, "<p class=\"warning\">Nothing was tested. A report covers one <code>farm "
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

static void show_report(Page *page, const void *data)
{
    const ReportPage *shown = data;
    const NightList *list = shown->nights;
    report_show(page, shown->report);
    if (!list->total)
        return;
    card_begin(page, "wide", "Nights", "Each is one farm run. Its report never changes.");
    nights_show_table(page, list->nights);
    if (list->total > NIGHTS_SHOWN)
        html(page, "<p class=\"rest\">The latest %d of %s. <a href=\"/nights\">Show all</a></p>",
             NIGHTS_SHOWN, units_count(list->total).text);
    card_end(page);
}

const View report_view = {.type = &report_page_type, .read = read_report, .show = show_report};
