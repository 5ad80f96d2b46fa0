#include "controller/store/clusters.h"

#include "base/process.h"
#include "controller/store/views.h"
#include "web/charts.h"
#include "web/layout.h"
#include "web/views.h"

static json_t *read_clusters(const Question *question, GError **error)
{
    if (question->as_json && !json_object_size(question->context->parameters)) {
        g_autoptr(GPtrArray) all = store_clusters(question->store, error);
        return all ? struct_list_to_json(&cluster_summary_type, all) : NULL;
    }
    const char *arch_text = question_parameter(question, "arch");
    Arch arch = 0;
    if (arch_text && !arch_parse(arch_text, &arch, error))
        return NULL;
    ClusterListing listing = {
        .search = question_parameter(question, "q"),
        .state = question_parameter(question, "state"),
        .trend = question_parameter(question, "trend"),
        .test = question_parameter(question, "test"),
        .archs = arch_text ? 1U << arch : 0,
        .sort = question_parameter(question, "sort"),
        .page = page_number(question->context),
        .limit = VIEW_PAGE_SIZE,
    };
    return store_view_clusters(question->store, &listing, error);
}

void clusters_show_table(Page *page, const json_t *clusters)
{
    table_begin(
        page,
        "Cluster\t~State\t>Failures\t~Last 30 days\t~Architectures\t>~First seen\t>Last seen");
    each_item (cluster, clusters) {
        const json_t *archs = json_object_get(cluster, "archs");
        html(page, "<tr><td class=\"cluster\">");
        part_cluster_link(page, cluster);
        html(page, "</td><td class=\"extra badges\">");
        part_badge(page, page_text(page, cluster, "state"));
        if (json_get_text(cluster, "trend"))
            part_badge(page, page_text(page, cluster, "trend"));
        html(page, "</td><td class=\"n\">%s</td><td class=\"extra\">",
             page_count(page, cluster, "count"));
        int64_t days[VIEW_SPARK_DAYS] = {0};
        each_item (day, json_object_get(cluster, "days"))
            days[day_index] = json_integer_value(day);
        chart_sparkline(page, days, VIEW_SPARK_DAYS);
        html(page, "</td><td class=\"extra quiet arch\">%s</td><td class=\"n extra quiet\">",
             json_array_size(archs) == ARCH_COUNT ? "all" : page_list(page, archs));
        part_time(page, json_get_int(cluster, "first_seen"));
        html(page, "</td><td class=\"n quiet\">");
        part_time(page, json_get_int(cluster, "last_seen"));
        html(page, "</td></tr>");
    }
    table_end(page);
}

static void show_clusters(Page *page, const json_t *clusters)
{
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
    if (json_array_size(clusters))
        clusters_show_table(page, clusters);
    else if (json_object_size(page_context(page)->parameters))
        part_empty(page, "No cluster matches. Try fewer filters, or the state “all”.", NULL);
    else
        part_empty(page, "No cluster is open. Each bug that a run finds is listed here once.",
                   "farm run --for 10m");
    part_pager(page, json_array_size(clusters));
    card_end(page);
}

const View clusters_view = {.read_json = read_clusters, .show_json = show_clusters};
