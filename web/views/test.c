#include "base/list.h"
#include "base/units.h"
#include "controller/report/rates/rates.h"
#include "controller/store/cluster_list.h"
#include "controller/store/run_details.h"
#include "controller/store/test_details.h"
#include "web/layout.h"
#include "web/tables.h"
#include "web/views.h"

typedef struct {
    TestDetails *details;
    GPtrArray *runs; /* RunSummary */
    RateStudy *rates;
    GPtrArray *clusters; /* ListedCluster */
} TestPage;
DECLARE_STRUCT_TYPE(TestPage, test_page)

STRUCT_TYPE(TestPage, test_page,
            STRUCT_FIELD(TestPage, details, TestDetails, test_details_type, .flat = true),
            LIST_FIELD(TestPage, runs, run_summary_type),
            STRUCT_FIELD(TestPage, rates, RateStudy, rate_study_type),
            LIST_FIELD(TestPage, clusters, listed_cluster_type));

static void *read_test(const ViewArgs *args, GError **error)
{
    Store *store = args->store;
    const char *name = view_parameter(args, "name") ?: "";
    g_auto(RateQuery) query = {0};
    rate_query_for_test(&query, name);
    ClusterListing listing = {.test = name, .state = "all", .limit = LIST_PAGE_SIZE};

    g_autoptr(TestPage) test = g_new0(TestPage, 1);
    bool read = (test->details = store_test_details(store, name, error)) &&
                (test->runs = store_test_runs(store, name, error)) &&
                (test->rates = rates_study(store, &query, error)) &&
                (test->clusters = store_list_clusters(store, &listing, error));
    return read ? g_steal_pointer(&test) : NULL;
}

static void show_untested(Page *page, const GPtrArray *cells)
{
    card_begin(page, "wide", "Not tested", "Why, the last time that each was tried.");
    table_begin(page, "Architecture\tConfig\tFlavour\tWhy");
    each_in (const UntestedCell, cell, cells)
        html(page, "<tr><td>%s</td><td>%s</td><td>%s</td><td>%s</td></tr>", arch_name(cell->arch),
             page_format(page, "%s", cell->config), page_format(page, "%s", cell->flavour),
             page_format(page, "%s", cell->reason));
    table_end(page);
    card_end(page);
}

static void show_cases(Page *page, const GPtrArray *cases)
{
    card_begin(page, "wide", "Cases", "Those that fail most.");
    table_begin(page, "Case\t>Failed\t>Passed\t>Not run");
    each_in (const CaseTotals, totals, cases)
        html(page,
             "<tr><td class=\"test\">%s</td><td class=\"n\">%s</td><td class=\"n\">%s</td><td "
             "class=\"n\">%s</td></tr>",
             page_format(page, "%s", totals->name), units_count(totals->failed).text,
             units_count(totals->passed).text, units_count(totals->untested).text);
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

    card_begin(page, "wide", "How it fails", "");
    part_sentences(page, test->rates->findings);
    if (test->clusters->len)
        clusters_show_table(page, test->clusters);
    else
        part_empty(page, "It has not failed on the branch.", NULL);
    card_end(page);

    part_study(page, test->rates);
    if (details->untested->len)
        show_untested(page, details->untested);
    if (details->cases->len)
        show_cases(page, details->cases);
    if (test->runs->len) {
        card_begin(page, "wide", "Latest runs that did not pass", "");
        part_runs(page, test->runs);
        card_end(page);
    }
}

const View test_view = {.type = &test_page_type, .read = read_test, .show = show_test};
