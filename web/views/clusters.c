#include "controller/store/clusters.h"

#include "base/list.h"
#include "base/process.h"
#include "base/text.h"
#include "base/units.h"
#include "controller/store/cluster_list.h"
#include "web/charts.h"
#include "web/layout.h"
#include "web/lists.h"
#include "web/rate_filters.h"
#include "web/views.h"

typedef struct {
    ClusterList *list;
    GPtrArray *whole; /* ClusterSummary, in place of `list`. */
} ClustersPage;
DECLARE_STRUCT_TYPE(ClustersPage, clusters_page)
STRUCT_TYPE(ClustersPage, clusters_page,
            STRUCT_FIELD(ClustersPage, list, ClusterList, cluster_list_type),
            LIST_FIELD(ClustersPage, whole, cluster_summary_type));

static ClusterList *read_listing(const ViewArgs *args, GError **error)
{
    const char *arch_text = view_parameter(args, "arch");
    const char *news = view_parameter(args, "news");
    Arch arch = 0;
    g_auto(RateQuery) runs = {0};
    bool of_test = view_parameter(args, "test");
    if ((arch_text && !arch_parse(arch_text, &arch, error)) ||
        (of_test && !rate_query_set(&runs, "test", view_parameter(args, "test"), error)) ||
        (arch_text && !rate_query_set(&runs, "arch", arch_text, error)))
        return NULL;
    ClusterListing listing = {
        .search = view_parameter(args, "q"),
        .state = view_parameter(args, "state"),
        .trend = view_parameter(args, "trend"),
        .news = news,
        .news_since = (rate_filters_last_day(args->store) - RECENT_DAYS + 1) * DAY,
        .archs = arch_text ? 1U << arch : 0,
        .runs = of_test ? &runs : NULL,
        .sort = view_parameter(args, "sort"),
        .page = page_number(args->context),
        .limit = LIST_PAGE_SIZE,
    };
    return store_list_clusters(args->store, &listing, error);
}

/* Without parameters, /api/clusters gives what `farm clusters --json` does. */
static void *read_clusters(const ViewArgs *args, GError **error)
{
    ClustersPage page = {0};
    if (args->as_json && !json_object_size(args->context->parameters))
        page.whole = store_clusters(args->store, error);
    else
        page.list = read_listing(args, error);
    return page.whole || page.list ? g_memdup2(&page, sizeof page) : NULL;
}

static json_t *clusters_to_json(const void *data)
{
    const ClustersPage *page = data;
    return page->whole ? struct_list_to_json(&cluster_summary_type, page->whole)
                       : struct_list_to_json(&listed_cluster_type, page->list->clusters);
}

void clusters_show_table(Page *page, const GPtrArray *clusters)
{
    table_begin(
        page,
        "Cluster\t~State\t>Failures\t~Last 30 days\t~Architectures\t>~First seen\t>Last seen");
    each_in (const ListedCluster, listed, clusters) {
        const ClusterSummary *cluster = &listed->cluster;
        g_autofree char *archs = arch_list(cluster->archs, ", ");
        html(page, "<tr><td class=\"cluster\">");
        part_cluster_link(page, cluster->id, cluster->title);
        html(page, "<small class=\"phone\">%s %s</small></td><td class=\"extra badges\">",
             cluster_state_name(cluster->state), listed->trend ?: "");
        part_badge(page, cluster_state_name(cluster->state));
        if (listed->trend)
            part_badge(page, listed->trend);
        html(page, "</td><td class=\"n\">%s</td><td class=\"extra\">",
             units_count(cluster->count).text);
        chart_sparkline(page, &g_array_index(listed->days, int64_t, 0), listed->days->len);
        html(page, "</td><td class=\"extra quiet arch\">%s</td><td class=\"n extra quiet\">",
             cluster->archs == ARCHS_ALL ? "all" : archs);
        part_time(page, cluster->first_seen);
        html(page, "</td><td class=\"n quiet\">");
        part_time(page, cluster->last_seen);
        html(page, "</td></tr>");
    }
    table_end(page);
}

static void show_filters(Page *page)
{
    filters_begin(page);
    part_input(page, "Search", "q", "words of a title, test, note or ticket; an id");
    part_input(page, "Test", "test", "a name, or gc/*");
    part_select(page, "State", "state",
                STRINGS("", "open or known", "open", "open", "known", "known", "fixed", "fixed",
                        "ignored", "ignored", "all", "all"));
    part_select(page, "Trend", "trend", STRINGS("", "any", "rose", "rose", "stopped", "stopped"));
    part_select(page, "In the last 7 days", "news",
                STRINGS("", "any", "new", "new", "worse", "worse", "gone", "gone", "culprit",
                        "culprit named"));
    part_arch_select(page);
    part_select(
        page, "Sort by", "sort",
        STRINGS("", "failures", "last", "last seen", "first", "first seen", "title", "title"));
    filters_end(page);
}

static void show_clusters(Page *page, const void *data)
{
    const ClusterList *list = ((const ClustersPage *)data)->list;
    layout_begin(page, "Clusters", "/clusters", true);
    html(page, "<div class=\"heading\"><h1>Clusters</h1><p>%s cluster%s",
         units_count(list->total).text, text_plural(list->total));
    if (list->in_other_states)
        html(page, ", and <a href=\"%s\">%s in other states</a>",
             page_url_with(page, "/clusters", "state", "all"),
             units_count(list->in_other_states).text);
    html(page, "</p></div>");
    show_filters(page);
    html(page, "<section class=\"card wide\">");
    if (list->clusters->len && *page_parameter(page, "test"))
        html(page, "<p class=\"rest\">Only the failures that match the test and the architecture "
                   "are counted.</p>");
    if (list->clusters->len)
        clusters_show_table(page, list->clusters);
    else if (json_object_size(page_context(page)->parameters))
        part_empty(page, "No cluster matches. Try fewer filters, or the state “all”.", NULL);
    else
        part_empty(page, "No cluster is open. Each bug that a run finds is listed here once.",
                   "farm run --for 10m");
    part_pager(page, LIST_PAGE_SIZE, list->clusters->len, list->total);
    card_end(page);
}

const View clusters_view = {.type = &clusters_page_type,
                            .read = read_clusters,
                            .show = show_clusters,
                            .to_json = clusters_to_json};
