#include "controller/store/clusters.h"

#include "base/list.h"
#include "base/process.h"
#include "base/units.h"
#include "controller/store/cluster_list.h"
#include "web/charts.h"
#include "web/layout.h"
#include "web/views.h"

typedef struct {
    const StructType *item_type; /* ClusterSummary for the whole list, and else ListedCluster. */
    GPtrArray *clusters;
} ClustersPage;
DECLARE_STRUCT_TYPE(ClustersPage, clusters_page)
STRUCT_TYPE(ClustersPage, clusters_page, LIST_FIELD(ClustersPage, clusters, listed_cluster_type));

static GPtrArray *read_listing(const ViewArgs *args, GError **error)
{
    const char *arch_text = view_parameter(args, "arch");
    Arch arch = 0;
    if (arch_text && !arch_parse(arch_text, &arch, error))
        return NULL;
    ClusterListing listing = {
        .search = view_parameter(args, "q"),
        .state = view_parameter(args, "state"),
        .trend = view_parameter(args, "trend"),
        .test = view_parameter(args, "test"),
        .archs = arch_text ? 1U << arch : 0,
        .sort = view_parameter(args, "sort"),
        .page = page_number(args->context),
        .limit = LIST_PAGE_SIZE,
    };
    return store_list_clusters(args->store, &listing, error);
}

/* Without parameters, /api/clusters gives what `farm clusters --json` does. */
static void *read_clusters(const ViewArgs *args, GError **error)
{
    ClustersPage page =
        args->as_json && !json_object_size(args->context->parameters)
            ? (ClustersPage){&cluster_summary_type, store_clusters(args->store, error)}
            : (ClustersPage){&listed_cluster_type, read_listing(args, error)};
    return page.clusters ? g_memdup2(&page, sizeof page) : NULL;
}

static json_t *clusters_to_json(const void *data)
{
    const ClustersPage *page = data;
    return struct_list_to_json(page->item_type, page->clusters);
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
        html(page, "</td><td class=\"extra badges\">");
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

static void show_clusters(Page *page, const void *data)
{
    const GPtrArray *clusters = ((const ClustersPage *)data)->clusters;
    layout_begin(page, "Clusters", "/clusters", true);
    html(page,
         "<h1>Clusters</h1><form class=\"filters wide\" role=\"search\" action=\"/clusters\">");
    part_input(page, "Search", "q", "title, note, ticket or id");
    if (*page_parameter(page, "test"))
        part_input(page, "Test", "test", "");
    part_select(page, "State", "state",
                STRINGS("", "open or known", "open", "open", "known", "known", "fixed", "fixed",
                        "ignored", "ignored", "all", "all"));
    part_select(page, "Trend", "trend", STRINGS("", "any", "rose", "rose", "stopped", "stopped"));
    part_arch_select(page);
    part_select(
        page, "Sort by", "sort",
        STRINGS("", "failures", "last", "last seen", "first", "first seen", "title", "title"));
    html(page, "<button>Show</button></form><section class=\"card wide\">");
    if (clusters->len)
        clusters_show_table(page, clusters);
    else if (json_object_size(page_context(page)->parameters))
        part_empty(page, "No cluster matches. Try fewer filters, or the state “all”.", NULL);
    else
        part_empty(page, "No cluster is open. Each bug that a run finds is listed here once.",
                   "farm run --for 10m");
    part_pager(page, clusters->len);
    card_end(page);
}

const View clusters_view = {.type = &clusters_page_type,
                            .read = read_clusters,
                            .show = show_clusters,
                            .to_json = clusters_to_json};
