/* Every failure of a cluster, or every run of a test that did not pass. */
#include "base/error.h"
#include "base/units.h"
#include "web/layout.h"
#include "web/lists.h"
#include "web/rate_filters.h"
#include "web/tables.h"

static void *read_runs(const ViewArgs *args, GError **error)
{
    g_auto(RateQuery) query = {.exact_test = true};
    if (!rate_filters_read(args, &query, error))
        return NULL;
    if (!query.cluster && !query.filters[BY_TEST]) {
        error_usage(error, "a list of runs needs a cluster or a test, as in /runs?cluster=12");
        return NULL;
    }
    query.limit = LIST_PAGE_SIZE;
    query.offset = page_number(args->context) * query.limit;
    return store_list_runs(args->store, &query, error);
}

static void show_runs(Page *page, const void *data)
{
    const RunList *list = data;
    const char *cluster = page_parameter(page, "cluster");
    const char *title = *cluster ? "Failures" : "Runs that did not pass";
    layout_begin(page, title, *cluster ? "/clusters" : "/rates", false);
    html(page, "<div class=\"heading\"><h1>%s</h1><p>", title);
    if (*cluster)
        page_link(page, page_format(page, "/clusters/%s", cluster + (*cluster == '#')),
                  page_format(page, "Cluster %s", cluster));
    html(page, " ");
    if (*page_parameter(page, "test"))
        part_test_link(page, page_parameter(page, "test"));
    html(page, "</p></div>");
    card_begin(page, "wide", page_format(page, "%s kept", units_count(list->total).text),
               RUN_ORDER_HINT);
    if (list->runs->len)
        part_runs(page, list->runs);
    else
        part_empty(page, "There are none here.", NULL);
    part_pager(page, LIST_PAGE_SIZE, list->runs->len, list->total);
    card_end(page);
}

const View runs_view = {.type = &run_list_type, .read = read_runs, .show = show_runs};
