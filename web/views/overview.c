#include <math.h>

#include "base/units.h"
#include "controller/model/rates/rows.h"
#include "controller/report/rates/rates.h"
#include "controller/run/activity.h"
#include "controller/store/news.h"
#include "controller/store/rates.h"
#include "controller/store/trends.h"
#include "controller/store/views.h"
#include "images/arch.h"
#include "web/charts.h"
#include "web/layout.h"
#include "web/views.h"

enum {
    NEWS_OF_A_KIND = 3,
    NEWS_SHOWN = 8,
    TOP_CLUSTERS = 6,
    HEAT_ROWS = 12,
    HEAT_STEPS = 5,
};

static json_t *read_rates(Store *store, unsigned by, int first_day, GError **error)
{
    g_autoptr(GPtrArray) rows =
        store_rates(store, &(RateQuery){.by = by, .first_day = MAX(first_day, 1)}, error);
    return rows ? struct_list_to_json(&rate_row_type, rows) : NULL;
}

static json_t *read_flagged(Store *store, GError **error)
{
    g_autoptr(GPtrArray) workers = store_flagged_workers(store, error);
    return workers ? struct_list_to_json(&flagged_worker_type, workers) : NULL;
}

static json_t *rows_with_stalls(const json_t *rows, bool stalls)
{
    json_t *chosen = json_array();
    each_item (row, rows)
        if (json_get_bool(row, "stalls") == stalls)
            json_array_append(chosen, (json_t *)row);
    return chosen;
}

static json_t *read_news(Store *store, Micros since, int per_kind, GError **error)
{
    g_autoptr(News) news = store_news(store, since, per_kind, error);
    return news ? struct_to_json(&news_type, news) : NULL;
}

static json_t *read_overview(const Question *question, GError **error)
{
    Store *store = question->store;
    g_autoptr(GPtrArray) activity = activity_list(store_state(store));
    g_autoptr(json_t) data = store_view_summary(store, error);
    int today = (int)json_get_int(data, "day");
    int first_day = today - RECENT_DAYS + 1;
    bool read =
        data && json_put(data, "since", json_integer(MAX(first_day, 0) * DAY)) &&
        json_put(data, "activity", struct_list_to_json(&activity_note_type, activity)) &&
        json_put(data, "flagged_workers", read_flagged(store, error)) &&
        json_put(data, "news", read_news(store, first_day * DAY, NEWS_OF_A_KIND, error)) &&
        json_put(data, "heat",
                 read_rates(store, 1U << BY_ARCH | 1U << BY_CONFIG, first_day, error)) &&
        json_put(data, "days",
                 read_rates(store, 1U << BY_DAY, today - VIEW_SPARK_DAYS + 1, error)) &&
        json_put(data, "clusters",
                 store_view_clusters(store, &(ClusterListing){.limit = TOP_CLUSTERS}, error));
    json_object_del(data, "day");
    return read ? g_steal_pointer(&data) : NULL;
}

static int64_t sum_of(const json_t *rows, const char *key)
{
    int64_t sum = 0;
    each_item (row, rows)
        sum += json_get_int(row, key);
    return sum;
}

static void show_figures(Page *page, const json_t *data)
{
    const json_t *counts = json_object_get(json_object_get(data, "news"), "counts");
    const json_t *heat = json_object_get(data, "heat");
    g_autoptr(json_t) plain = rows_with_stalls(heat, false);
    int64_t runs = sum_of(plain, "runs");
    int64_t failed = sum_of(plain, "failed");

    html(page, "<div class=\"figures wide\">");
    part_figure(page, "New", page_count(page, counts, "new"),
                page_format(page, "of %s open clusters", page_count(page, data, "open_clusters")));
    part_figure(
        page, "Worse",
        units_count(json_get_int(counts, "regression") + json_get_int(counts, "reopened")).text,
        "rose, or came back");
    part_figure(page, "Gone", page_count(page, counts, "gone"), "stopped failing");
    part_figure(page, "Culprits", page_count(page, counts, "culprit"), "commits named");
    part_figure(page, "Plain runs failing",
                runs ? stats_percent(stats_interval(failed, runs).rate).text : "–",
                runs ? stats_range(failed, runs).text : "");
    part_figure(page, "Runs", units_count(sum_of(heat, "runs")).text,
                page_format(page, "%s with stalls", units_count(sum_of(heat, "runs") - runs).text));
    html(page, "</div>");
}

void overview_show_activity(Page *page, const json_t *activity)
{
    each_item (command, activity) {
        html(page,
             "<p class=\"activity wide\"><span class=\"badge "
             "running\">running</span><b>%s</b><span>%s</span>"
             "<span class=\"quiet\">started ",
             page_text(page, command, "command"), page_text(page, command, "progress"));
        part_time(page, json_get_int(command, "started"));
        html(page, "</span></p>");
    }
}

static void show_warnings(Page *page, const json_t *data)
{
    const json_t *broken = json_object_get(data, "broken_builds");
    if (json_array_size(broken)) {
        html(page,
             "<p class=\"warning wide\">The latest commit, <code>%s</code>, <a "
             "href=\"/builds\">does not build</a> for",
             page_format(page, "%.10s", page_text(page, json_array_get(broken, 0), "commit")));
        each_item (build, broken)
            html(page, "%s %s (%s)", build_index ? "," : "", page_text(page, build, "arch"),
                 page_text(page, build, "flavour"));
        html(page, ".</p>");
    }
    g_autoptr(GPtrArray) flagged =
        struct_list_from_json(&flagged_worker_type, json_object_get(data, "flagged_workers"), NULL);
    part_flagged_workers(page, flagged);
}

static void show_news(Page *page, const json_t *news)
{
    g_autoptr(json_t) items = json_copy(json_object_get(news, "items"));
    /* To make room, each kind gives up its oldest before any kind goes unshown. */
    for (size_t keep = NEWS_OF_A_KIND - 1; keep > 0; keep--)
        for (size_t i = json_array_size(items); i-- > keep && json_array_size(items) > NEWS_SHOWN;)
            if (g_str_equal(json_get_text(json_array_get(items, i), "news"),
                            json_get_text(json_array_get(items, i - keep), "news")))
                json_array_remove(items, i);

    card_begin(page, "major", "Needs attention", "The latest of each kind.");
    g_autoptr(GPtrArray) list = struct_list_from_json(&news_item_type, items, NULL);
    if (list->len)
        part_news(page, list, list->len);
    else
        part_empty(page, "Nothing is new, and nothing has got worse.", NULL);
    html(page, "<p class=\"more\"><a href=\"/clusters?sort=first&amp;state=open\">Newest</a>"
               "<a href=\"/clusters?trend=rose\">All that rose</a><a "
               "href=\"/clusters?trend=stopped\">All that stopped</a>"
               "<a href=\"/report\">The last run’s report</a></p>");
    card_end(page);
}

static const json_t *find_square(const json_t *rows, const char *config, Arch arch)
{
    each_item (row, rows)
        if (g_str_equal(json_get_text(row, "config"), config) &&
            g_str_equal(json_get_text(row, "arch"), arch_name(arch)))
            return row;
    return NULL;
}

static void show_square(Page *page, const json_t *row, double hottest, const char *since)
{
    if (!row) {
        html(page, "<td class=\"quiet\">not run</td>");
        return;
    }
    double rate = json_number_value(json_object_get(row, "rate"));
    html(page,
         "<td class=\"heat%d\"><a href=\"%s\" title=\"95%% interval: %s\"><b>%s</b><small>%s / "
         "%s</small></a></td>",
         rate > 0 ? (int)ceil(HEAT_STEPS * (rate / hottest)) : 0,
         page_url(page, "/rates", "arch", json_get_text(row, "arch"), "config",
                  json_get_text(row, "config"), "since", since, NULL),
         stats_range(json_get_int(row, "failed"), json_get_int(row, "runs")).text,
         stats_percent(rate).text, page_count(page, row, "failed"), page_count(page, row, "runs"));
}

static int by_name(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static void show_heat_table(Page *page, const json_t *rows, const char *caption, const char *since)
{
    g_autoptr(GPtrArray) configs = g_ptr_array_new();
    double hottest = 0;
    each_item (row, rows) {
        const char *config = json_get_text(row, "config");
        if (configs->len < HEAT_ROWS &&
            !g_ptr_array_find_with_equal_func(configs, config, g_str_equal, NULL))
            g_ptr_array_add(configs, (void *)config);
        hottest = fmax(hottest, json_number_value(json_object_get(row, "rate")));
    }
    g_ptr_array_sort(configs, by_name);

    html(page, "<div class=\"scroll\"><table class=\"heat\"><thead><tr><th scope=\"col\">%s</th>",
         caption);
    for (Arch arch = 0; arch < ARCH_COUNT; arch++)
        html(page, "<th scope=\"col\">%s</th>", arch_name(arch));
    html(page, "</tr></thead><tbody>");
    for (guint i = 0; i < configs->len; i++) {
        html(page, "<tr><th scope=\"row\">%s</th>",
             page_format(page, "%s", (char *)configs->pdata[i]));
        for (Arch arch = 0; arch < ARCH_COUNT; arch++)
            show_square(page, find_square(rows, configs->pdata[i], arch), hottest, since);
        html(page, "</tr>");
    }
    table_end(page);
}

static void show_heat(Page *page, const json_t *heat, const char *since)
{
    card_begin(page, "minor", "Architecture × config", "Failures over runs.");
    for (int stalls = 0; stalls <= 1; stalls++) {
        g_autoptr(json_t) rows = rows_with_stalls(heat, stalls);
        if (json_array_size(rows))
            show_heat_table(page, rows, stalls ? "With stalls" : "Plain runs", since);
    }
    if (!json_array_size(heat))
        part_empty(page, "No run on the branch has tested anything yet.", NULL);
    html(page, "<p class=\"more\"><a href=\"%s\">Compare cell by cell</a></p>",
         page_url(page, "/rates", "by", "arch,config", "since", since, NULL));
    card_end(page);
}

static void show_welcome(Page *page)
{
    card_begin(page, "wide", "Nothing has run yet", "This page fills in by itself.");
    part_empty(page, "Loop one program until it fails:", "farm hunt -- ./my-test");
    part_empty(page, "Or describe a project, and run its whole matrix:",
               "farm init && farm run --for 10m");
    card_end(page);
}

static void show_overview(Page *page, const json_t *data)
{
    g_autofree char *since = g_strdelimit(clock_format(json_get_int(data, "since")), " ", '\0');
    bool begun = json_array_size(json_object_get(data, "totals"));
    layout_begin(page, "Overview", "/", true);
    html(page, "<div class=\"heading\"><h1>Overview</h1>");
    if (json_array_size(json_object_get(data, "heat"))) {
        html(page, "<p>The %d days from %s · last run ", RECENT_DAYS, since);
        part_time(page, json_get_int(data, "last_run"));
        html(page, "</p>");
    }
    html(page, "</div>");
    overview_show_activity(page, json_object_get(data, "activity"));
    show_warnings(page, data);
    if (!begun) {
        show_welcome(page);
        return;
    }
    show_figures(page, data);
    show_news(page, json_object_get(data, "news"));
    show_heat(page, json_object_get(data, "heat"), since);

    g_autoptr(json_t) days = json_array();
    each_item (day, json_object_get(data, "days"))
        json_array_insert(days, 0, (json_t *)day);
    g_autoptr(GPtrArray) rows = struct_list_from_json(&rate_row_type, days, NULL);
    chart_rate_cards(page, rows, BY_DAY);
    if (json_array_size(json_object_get(data, "clusters"))) {
        card_begin(page, "wide", "Most frequent", "");
        clusters_show_table(page, json_object_get(data, "clusters"));
        card_end(page);
    }
}

const View overview_view = {.read_json = read_overview, .show_json = show_overview};
