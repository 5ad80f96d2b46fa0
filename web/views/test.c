#include "base/units.h"
#include "controller/report/rates/rates.h"
#include "controller/store/cluster_list.h"
#include "controller/store/run_details.h"
#include "controller/store/test_details.h"
#include "web/layout.h"
#include "web/lists.h"
#include "web/rate_filters.h"
#include "web/tables.h"

typedef struct {
    TestDetails *details;
    RunList *runs;
    RateStudy *rates;
    ClusterList *clusters;
    int last_day;
} TestPage;
DECLARE_STRUCT_TYPE(TestPage, test_page)

STRUCT_TYPE(TestPage, test_page,
            STRUCT_FIELD(TestPage, details, TestDetails, test_details_type, .flat = true),
            STRUCT_FIELD(TestPage, runs, RunList, run_list_type, .flat = true),
            STRUCT_FIELD(TestPage, rates, RateStudy, rate_study_type),
            STRUCT_FIELD(TestPage, clusters, ClusterList, cluster_list_type, .flat = true));

static void *read_test(const ViewArgs *args, GError **error)
{
    Store *store = args->store;
    const char *name = view_parameter(args, "name") ?: "";
    g_auto(RateQuery) query = {0};
    if (!rate_filters_read(args, &query, error))
        return NULL;
    rate_query_for_test(&query, name);
    query.limit = RUNS_ON_A_CARD;
    ClusterListing listing = {.runs = &query,
                              .state = "all",
                              .page = page_number(args->context),
                              .limit = LIST_PAGE_SIZE};

    g_autoptr(TestPage) test = g_new0(TestPage, 1);
    test->last_day = rate_filters_last_day(store);
    bool read = (test->details = store_test_details(store, name, error)) &&
                (test->runs = store_list_runs(store, &query, error)) &&
                (test->rates = rates_study(store, &query, error)) &&
                (test->clusters = store_list_clusters(store, &listing, error));
    return read ? g_steal_pointer(&test) : NULL;
}

static void show_untested(Page *page, const GPtrArray *cells)
{
    card_begin(page, "wide", "Not tested", "Why, the last time that each was tried.");
    guint shown = part_limit(page, "untested cells", cells->len, LIST_PAGE_SIZE);
    table_begin(page, "Cell\tWhy");
    for (guint i = 0; i < shown; i++) {
        const UntestedCell *cell = cells->pdata[i];
        html(page, "<tr><td class=\"config\">%s</td><td class=\"test\">%s</td></tr>",
             page_format(page, "%s · %s · %s", arch_name(cell->arch), cell->config, cell->flavour),
             page_format(page, "%s", cell->reason));
    }
    table_end(page);
    card_end(page);
}

static void show_cases(Page *page, const GPtrArray *cases)
{
    card_begin(page, "wide", "Cases", "Over all its runs; those that fail most first.");
    guint shown = part_limit(page, "cases", cases->len, LIST_PAGE_SIZE);
    table_begin(page, "Case\t>Failed\t>Passed\t>Not run");
    for (guint i = 0; i < shown; i++) {
        const CaseTotals *totals = cases->pdata[i];
        html(page,
             "<tr><td class=\"test\">%s</td><td class=\"n\">%s</td><td class=\"n\">%s</td><td "
             "class=\"n\">%s</td></tr>",
             page_format(page, "%s", totals->name), units_count(totals->failed).text,
             units_count(totals->passed).text, units_count(totals->untested).text);
    }
    table_end(page);
    card_end(page);
}

static void show_test(Page *page, const void *data)
{
    const TestPage *test = data;
    const TestDetails *details = test->details;
    const char *name = page_format(page, "%s", details->name);
    layout_begin(page, name, "/rates", false);
    html(page, "<div class=\"heading\"><h1>%s</h1><p>", name);
    if (details->quarantined)
        part_badge(page, "quarantined");
    html(page, " <a href=\"%s\">Rates of all %s cells</a></p></div>",
         page_url(page, "/rates", "by", "cell", "test", details->name, NULL),
         units_count(details->cells).text);
    filters_begin(page);
    html(page, "<input type=\"hidden\" name=\"name\" value=\"%s\">", details->name);
    rate_filters_show(page, test->last_day);
    filters_end(page);

    const GPtrArray *clusters = test->clusters->clusters;
    card_begin(page, "wide", "How it fails", "Only this test’s failures are counted.");
    part_sentences(page, test->rates->findings);
    if (clusters->len)
        clusters_show_table(page, clusters);
    else
        part_empty(page, "It has not failed in these runs of the branch.", NULL);
    part_pager(page, LIST_PAGE_SIZE, clusters->len, test->clusters->total);
    card_end(page);

    g_autoptr(json_t) filters = rate_filters_of(page);
    json_object_set_new(filters, "test", json_text(details->name));
    part_study(page, test->rates, filters);
    if (details->untested->len)
        show_untested(page, details->untested);
    if (details->cases->len)
        show_cases(page, details->cases);
    part_runs_card(page, "Runs that did not pass", test->runs, filters);
}

const View test_view = {.type = &test_page_type, .read = read_test, .show = show_test};
