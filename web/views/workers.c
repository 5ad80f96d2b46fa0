#include "base/stats.h"
#include "controller/run/activity.h"
#include "controller/store/views.h"
#include "controller/store/worker_sessions.h"
#include "web/layout.h"
#include "web/views.h"
#include "workers/remote/wire.h"

enum {
    MOST_SESSIONS = 250
};

static json_t *read_workers(const Question *question, GError **error)
{
    int first_day = (int)(clock_wall() / DAY) - RECENT_DAYS + 1;
    Store *store = question->store;
    g_autoptr(GPtrArray) activity = activity_list(store_state(store));
    g_autoptr(json_t) data =
        json_pack("{so}", "activity", struct_list_to_json(&activity_note_type, activity));
    bool read =
        json_put(data, "workers",
                 store_view_workers(store, first_day, page_number(question->context), error)) &&
        json_put(data, "sessions", store_worker_sessions(store, WIRE_LEASE, error));
    return read ? g_steal_pointer(&data) : NULL;
}

static void show_rate(Page *page, const json_t *worker, const char *failed_key,
                      const char *runs_key)
{
    int64_t failed = json_get_int(worker, failed_key);
    int64_t runs = json_get_int(worker, runs_key);
    html(page, "<td class=\"n\">");
    if (runs)
        html(page, "<b>%s</b> <span class=\"quiet\">%s</span><small>%s of %s</small>",
             stats_percent(stats_interval(failed, runs).rate).text, stats_range(failed, runs).text,
             page_count(page, worker, failed_key), page_count(page, worker, runs_key));
    html(page, "</td>");
}

static void show_session(Page *page, const json_t *session)
{
    html(page, "<tr><td class=\"test\">%s</td><td>", page_text(page, session, "name"));
    part_badge(page, page_text(page, session, "state"));
    html(page, "</td><td class=\"extra quiet\">");
    const char *engine;
    const json_t *archs;
    json_object_foreach (json_object_get(session, "engines"), engine, archs)
        if (json_array_size(archs))
            html(page, "<div>%s: %s</div>", engine, page_list(page, archs));
    html(page, "</td><td class=\"n\">%s</td><td class=\"n extra\">%s</td><td class=\"n quiet\">",
         page_count(page, session, "slots"), page_count(page, session, "results"));
    part_time(page, json_get_int(session, "last_seen"));
    html(page, "</td></tr>");
}

static void show_sessions(Page *page, const json_t *sessions)
{
    card_begin(page, "wide", "Remote workers", "Those at work first.");
    table_begin(page, "Worker\tState\t~Runs\t>Slots\t>~Results\t>Last heard");
    each_item (session, sessions)
        if (session_index < MOST_SESSIONS)
            show_session(page, session);
    table_end(page);
    card_end(page);
}

static void show_workers(Page *page, const json_t *data)
{
    const json_t *workers = json_object_get(data, "workers");
    layout_begin(page, "Workers", "/workers", true);
    html(page, "<h1>Workers</h1>");
    overview_show_activity(page, json_object_get(data, "activity"));
    if (json_array_size(json_object_get(data, "sessions")))
        show_sessions(page, json_object_get(data, "sessions"));
    card_begin(page, "wide", page_format(page, "The last %d days", RECENT_DAYS),
               "One that fails where others pass is flagged, and kept out of the rates.");
    table_begin(page, "Worker\tStanding\t>Plain runs failing\t>With stalls\t>Last worked");
    each_item (worker, workers) {
        const char *flag = page_text(page, worker, "flag");
        html(page, "<tr><td class=\"worker\">");
        page_link(
            page,
            page_url(page, "/rates", "by", "day", "worker", json_get_text(worker, "worker"), NULL),
            page_text(page, worker, "worker"));
        html(page, "</td><td>");
        part_badge(page, *flag ? "flagged" : "good");
        html(page, "<small>%s</small></td>", flag);
        show_rate(page, worker, "failed", "runs");
        show_rate(page, worker, "stalled_failed", "stalled_runs");
        html(page, "<td class=\"n quiet\">%s</td></tr>",
             json_get_text(worker, "last_day") ?: "never");
    }
    table_end(page);
    part_pager(page, json_array_size(workers));
    if (json_array_size(workers) == 1)
        part_empty(page, "Other machines can join a farm run that has --listen:",
                   "farm worker --controller URL --token-file FILE");
    card_end(page);
}

const View workers_view = {.read_json = read_workers, .show_json = show_workers};
