#include <math.h>

#include "base/list.h"
#include "base/text.h"
#include "base/units.h"
#include "controller/model/rates/rows.h"
#include "controller/report/night/final.h"
#include "controller/report/rates/rates.h"
#include "controller/run/activity.h"
#include "controller/run/branch.h"
#include "controller/store/cluster_list.h"
#include "controller/store/news.h"
#include "controller/store/overview.h"
#include "controller/store/rates.h"
#include "controller/store/trends.h"
#include "images/arch.h"
#include "web/charts.h"
#include "web/layout.h"
#include "web/views.h"

enum {
    NEWS_OF_A_KIND = 3,
    NEWS_SHOWN = 8,
    TOP_CLUSTERS = 6,
    HEAT_STEPS = 5,
};

typedef struct {
    FarmFigures *figures;
    Micros since;               /* The start of the RECENT_DAYS that most of the page covers. */
    GPtrArray *activity;        /* ActivityNote */
    GPtrArray *flagged_workers; /* FlaggedWorker */
    News *news;
    GPtrArray *heat; /* RateRow, by architecture and config. */
    GPtrArray *days; /* RateRow, the latest day first. */
    ClusterList *clusters;
} Overview;
DECLARE_STRUCT_TYPE(Overview, overview)
STRUCT_TYPE(Overview, overview,
            STRUCT_FIELD(Overview, figures, FarmFigures, farm_figures_type, .flat = true),
            FIELD(Overview, since), LIST_FIELD(Overview, activity, activity_note_type),
            LIST_FIELD(Overview, flagged_workers, flagged_worker_type),
            STRUCT_FIELD(Overview, news, News, news_type),
            LIST_FIELD(Overview, heat, rate_row_type), LIST_FIELD(Overview, days, rate_row_type),
            STRUCT_FIELD(Overview, clusters, ClusterList, cluster_list_type, .flat = true));

static GPtrArray *read_rates(Store *store, unsigned by, int first_day, GError **error)
{
    return store_rates(store, &(RateQuery){.by = by, .first_day = MAX(first_day, 1)}, error);
}

static void *read_overview(const ViewArgs *args, GError **error)
{
    Store *store = args->store;
    g_autoptr(Overview) data = g_new0(Overview, 1);
    /* A killed run leaves trends that nobody has reviewed. */
    if (!night_end_killed(store, error) || !(data->figures = branch_farm_figures(store, error)))
        return NULL;
    int today = data->figures->day;
    int first_day = today - RECENT_DAYS + 1;
    data->since = MAX(first_day, 0) * DAY;
    data->activity = activity_list(store_state(store));
    bool read =
        (data->flagged_workers = store_flagged_workers(store, error)) &&
        (data->news = store_news(store, first_day * DAY, G_MAXINT64, NEWS_OF_A_KIND, error)) &&
        (data->heat = read_rates(store, 1U << BY_ARCH | 1U << BY_CONFIG, first_day, error)) &&
        (data->days = read_rates(store, 1U << BY_DAY, today - SPARKLINE_DAYS + 1, error)) &&
        (data->clusters =
             store_list_clusters(store, &(ClusterListing){.limit = TOP_CLUSTERS}, error));
    return read ? g_steal_pointer(&data) : NULL;
}

static void show_figures(Page *page, const Overview *data)
{
    const int64_t *news = data->news->counts.of;
    int64_t runs = 0, failed = 0, stalled = 0;
    each_in (const RateRow, row, data->heat) {
        *(row->stalls ? &stalled : &runs) += row->runs;
        failed += row->stalls ? 0 : row->failed;
    }

    html(page, "<div class=\"figures wide\">");
    part_figure_link(
        page, "/clusters?news=new", "New", news[NEWS_NEW],
        page_format(page, "of %s open clusters", units_count(data->figures->open_clusters).text));
    part_figure_link(page, "/clusters?news=worse", "Worse", data->news->counts.worse,
                     "rose, or came back");
    part_figure_link(page, "/clusters?news=gone&state=all", "Gone", news[NEWS_GONE],
                     "stopped failing");
    part_figure_link(page, "/clusters?news=culprit", "Culprits", news[NEWS_CULPRIT],
                     "commits named");
    part_figure(page, "Plain runs failing",
                runs ? stats_percent(stats_interval(failed, runs).rate).text : "–",
                runs ? stats_range(failed, runs).text : "");
    part_figure(page, "Runs", units_count(runs + stalled).text,
                page_format(page, "%s with stalls", units_count(stalled).text));
    html(page, "</div>");
}

void overview_show_activity(Page *page, const GPtrArray *activity)
{
    each_in (const ActivityNote, note, activity) {
        html(page,
             "<p class=\"activity wide\"><span class=\"badge running\">running</span>"
             "<b>%s</b><span>%s</span><span class=\"quiet\">started ",
             page_format(page, "%s", note->command), page_format(page, "%s", note->progress));
        part_time(page, note->started);
        html(page, "</span></p>");
    }
}

static void show_broken_builds(Page *page, const GPtrArray *broken)
{
    if (!broken->len)
        return;
    const BrokenBuild *first = broken->pdata[0];
    html(page,
         "<p class=\"warning wide\">The latest commit that farm has fetched, <code>%s</code>, "
         "<a href=\"/builds\">does not build</a> for",
         page_format(page, "%.10s", first->commit));
    each_in (const BrokenBuild, build, broken)
        html(page, "%s %s (%s)", build == first ? "" : ",", arch_name(build->arch),
             page_format(page, "%s", build->flavour));
    html(page, ".</p>");
}

static void show_news(Page *page, const News *news)
{
    g_autoptr(GPtrArray) items = g_ptr_array_new();
    g_ptr_array_extend(items, news->items, NULL, NULL);
    /* To make room, each kind gives up its oldest before any kind goes unshown. */
    for (guint keep = NEWS_OF_A_KIND - 1; keep > 0; keep--)
        for (guint i = items->len; i-- > keep && items->len > NEWS_SHOWN;)
            if (((NewsItem *)items->pdata[i])->kind == ((NewsItem *)items->pdata[i - keep])->kind)
                g_ptr_array_remove_index(items, i);

    card_begin(page, "major", "Needs attention", "Only the latest of each kind.");
    if (items->len)
        part_news(page, items, items->len);
    else
        part_empty(page, "Nothing is new, and nothing has got worse.", NULL);
    html(page, "<p class=\"more\"><a href=\"/clusters?news=new\">All that are new</a>"
               "<a href=\"/clusters?news=worse\">All that got worse</a>"
               "<a href=\"/clusters?news=gone&amp;state=all\">All that are gone</a>"
               "<a href=\"/report\">The last run’s report</a></p>");
    card_end(page);
}

static const RateRow *find_square(const GPtrArray *rows, const char *config, Arch arch)
{
    each_in (const RateRow, row, rows)
        if (row->arch == arch && g_str_equal(row->config, config))
            return row;
    return NULL;
}

static void show_square(Page *page, const RateRow *row, double hottest, const char *since)
{
    if (!row) {
        html(page, "<td class=\"quiet\">not run</td>");
        return;
    }
    double rate = row->interval.rate;
    html(page,
         "<td class=\"heat%d\"><a href=\"%s\" title=\"95%% interval: %s\">"
         "<b>%s</b><small>%s / %s</small></a></td>",
         rate > 0 ? (int)ceil(HEAT_STEPS * (rate / hottest)) : 0,
         page_url(page, "/rates", "arch", arch_name(row->arch), "config", row->config, "since",
                  since, NULL),
         stats_range(row->failed, row->runs).text, stats_percent(rate).text,
         units_count(row->failed).text, units_count(row->runs).text);
}

static void show_heat_table(Page *page, const GPtrArray *rows, const char *caption,
                            const char *since)
{
    g_autoptr(GPtrArray) configs = g_ptr_array_new();
    double hottest = 0;
    each_in (const RateRow, row, rows) {
        const char *config = row->config;
        if (!g_ptr_array_find_with_equal_func(configs, config, g_str_equal, NULL))
            g_ptr_array_add(configs, (void *)config);
        hottest = fmax(hottest, row->interval.rate);
    }
    g_ptr_array_sort(configs, text_compare);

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

static void show_heat(Page *page, const GPtrArray *heat, const char *since)
{
    card_begin(page, "minor", "Architecture × config", "Failures over runs.");
    for (int stalls = 0; stalls <= 1; stalls++) {
        g_autoptr(GPtrArray) rows = rate_rows_with_stalls(heat, stalls);
        if (rows->len)
            show_heat_table(page, rows, stalls ? "With stalls" : "Plain runs", since);
    }
    if (!heat->len)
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

static void show_overview(Page *page, const void *overview)
{
    const Overview *data = overview;
    g_autofree char *since = clock_format_day((int)(data->since / DAY));
    layout_begin(page, "Overview", "/", true);
    html(page, "<div class=\"heading\"><h1>Overview</h1>");
    if (data->heat->len) {
        html(page, "<p>The %d days from %s · last run ", RECENT_DAYS, since);
        part_time(page, data->figures->last_run);
        html(page, "</p>");
    }
    html(page, "</div>");
    overview_show_activity(page, data->activity);
    show_broken_builds(page, data->figures->broken_builds);
    part_flagged_workers(page, data->flagged_workers);
    if (!data->figures->totals->len) {
        show_welcome(page);
        return;
    }
    show_figures(page, data);
    show_news(page, data->news);
    show_heat(page, data->heat, since);

    g_autoptr(GPtrArray) oldest_first = g_ptr_array_new();
    each_in (RateRow, day, data->days)
        g_ptr_array_insert(oldest_first, 0, day);
    chart_rate_cards(page, oldest_first, BY_DAY);
    if (data->clusters->clusters->len) {
        card_begin(page, "wide", "Most frequent", "Open or known, with all their failures.");
        clusters_show_table(page, data->clusters->clusters);
        if (data->clusters->total > TOP_CLUSTERS)
            html(page,
                 "<p class=\"rest\">The first %d of %s. <a href=\"/clusters\">Show all</a></p>",
                 TOP_CLUSTERS, units_count(data->clusters->total).text);
        card_end(page);
    }
}

const View overview_view = {.type = &overview_type, .read = read_overview, .show = show_overview};
