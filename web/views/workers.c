#include "base/stats.h"
#include "controller/activity.h"
#include "controller/store/views.h"
#include "web/layout.h"
#include "web/views.h"

static json_t *read_workers(const Question *question, GError **error)
{
    int first_day = (int)(clock_wall() / DAY) - RECENT_DAYS + 1;
    json_t *workers =
        store_view_workers(question->store, first_day, question_page(question), error);
    return workers ? json_pack("{so so}", "workers", workers, "activity",
                               activity_list(store_state(question->store)))
                   : NULL;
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

static void show_workers(Page *page, const json_t *data)
{
    const json_t *workers = json_object_get(data, "workers");
    layout_begin(page, "Workers", "/workers", true);
    html(page, "<h1>Workers</h1>");
    overview_show_activity(page, json_object_get(data, "activity"));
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

const View workers_view = {read_workers, show_workers};
