#include "base/list.h"
#include "base/stats.h"
#include "base/units.h"
#include "controller/run/activity.h"
#include "controller/store/worker_sessions.h"
#include "web/layout.h"
#include "web/lists.h"
#include "web/views.h"

enum {
    MOST_SESSIONS = 250
};

typedef struct {
    GPtrArray *activity; /* ActivityNote */
    GPtrArray *workers;  /* WorkerTotals */
    GPtrArray *sessions; /* WorkerSession */
} WorkersPage;
DECLARE_STRUCT_TYPE(WorkersPage, workers_page)

STRUCT_TYPE(WorkersPage, workers_page, LIST_FIELD(WorkersPage, activity, activity_note_type),
            LIST_FIELD(WorkersPage, workers, worker_totals_type),
            LIST_FIELD(WorkersPage, sessions, worker_session_type));

static void *read_workers(const ViewArgs *args, GError **error)
{
    int first_day = (int)(clock_wall() / DAY) - RECENT_DAYS + 1;
    Store *store = args->store;
    g_autoptr(WorkersPage) data = g_new0(WorkersPage, 1);
    data->activity = activity_list(store_state(store));
    data->workers = store_worker_totals(store, first_day, page_number(args->context), error);
    data->sessions = data->workers ? store_worker_sessions(store, error) : NULL;
    return data->sessions ? g_steal_pointer(&data) : NULL;
}

static void show_rate(Page *page, int64_t failed, int64_t runs)
{
    html(page, "<td class=\"n\">");
    if (runs)
        html(page, "<b>%s</b> <span class=\"quiet extra\">%s</span><small>%s of %s</small>",
             stats_percent(stats_interval(failed, runs).rate).text, stats_range(failed, runs).text,
             units_count(failed).text, units_count(runs).text);
    html(page, "</td>");
}

static void show_session(Page *page, const WorkerSession *session)
{
    html(page, "<tr><td class=\"test\">%s</td><td>", page_format(page, "%s", session->name));
    part_badge(page, worker_state_name(session->state));
    html(page, "</td><td class=\"extra quiet\">");
    for (EngineKind engine = 0; engine < ENGINE_COUNT; engine++) {
        g_autofree char *archs = arch_list(session->engines.archs[engine], ", ");
        if (*archs)
            html(page, "<div>%s: %s</div>", engine_kind_name(engine), archs);
    }
    html(page, "</td><td class=\"n\">%s</td><td class=\"n extra\">%s</td><td class=\"n quiet\">",
         units_count(session->slots).text, units_count(session->results).text);
    part_time(page, session->last_seen);
    html(page, "</td></tr>");
}

static void show_sessions(Page *page, const GPtrArray *sessions)
{
    card_begin(page, "wide", "Remote workers", "Those at work first.");
    guint shown = part_limit(page, "sessions", sessions->len, MOST_SESSIONS);
    table_begin(page, "Worker\tState\t~Runs\t>Slots\t>~Results\t>Last heard");
    for (guint i = 0; i < shown; i++)
        show_session(page, sessions->pdata[i]);
    table_end(page);
    card_end(page);
}

static void show_totals(Page *page, const WorkerTotals *totals)
{
    const char *flag = page_format(page, "%s", totals->flag ?: "");
    html(page, "<tr><td class=\"worker\">");
    page_link(page, page_url(page, "/rates", "by", "day", "worker", totals->worker, NULL),
              page_format(page, "%s", totals->worker));
    html(page, "</td><td>");
    part_badge(page, *flag ? "flagged" : "good");
    html(page, "<small>%s</small></td>", flag);
    show_rate(page, totals->failed, totals->runs);
    show_rate(page, totals->stalled_failed, totals->stalled_runs);
    html(page, "<td class=\"n quiet extra\">%s</td></tr>", totals->last_day ?: "never");
}

static void show_workers(Page *page, const void *read)
{
    const WorkersPage *data = read;
    layout_begin(page, "Workers", "/workers", true);
    html(page, "<h1>Workers</h1>");
    overview_show_activity(page, data->activity);
    if (data->sessions->len)
        show_sessions(page, data->sessions);
    card_begin(page, "wide", page_format(page, "The last %d days", RECENT_DAYS),
               "One that fails where others pass is flagged, and kept out of the rates.");
    table_begin(page, "Worker\tStanding\t>Plain runs failing\t>With stalls\t>~Last worked");
    each_in (const WorkerTotals, totals, data->workers)
        show_totals(page, totals);
    table_end(page);
    part_pager(page, LIST_PAGE_SIZE, data->workers->len, TOTAL_UNKNOWN);
    if (data->workers->len == 1)
        part_empty(page, "Other machines can join a farm run that has --listen:",
                   "farm worker --controller URL --token-file FILE");
    card_end(page);
}

const View workers_view = {.type = &workers_page_type, .read = read_workers, .show = show_workers};
