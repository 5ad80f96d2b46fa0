#include "base/list.h"
#include "base/units.h"
#include "controller/report/night/final.h"
#include "controller/store/night_log.h"
#include "web/layout.h"
#include "web/lists.h"
#include "web/views.h"

static void *read_nights(const ViewArgs *args, GError **error)
{
    int64_t offset = (int64_t)page_number(args->context) * LIST_PAGE_SIZE;
    return night_end_killed(args->store, error)
               ? store_list_nights(args->store, offset, LIST_PAGE_SIZE, error)
               : NULL;
}

void nights_show_table(Page *page, const GPtrArray *nights)
{
    table_begin(page, "Night\tResult\t>~Took\t>~Runs");
    each_in (const NightSummary, night, nights) {
        g_autofree char *started = clock_format(night->started);
        html(page,
             "<tr><td class=\"test\"><a href=\"/report/%s\">Night %s</a><small>%s "
             "UTC</small></td><td class=\"test\">",
             units_id(night->id).text, units_id(night->id).text, started);
        if (night->state != NIGHT_FINISHED)
            part_badge(page, night_state_name(night->state));
        html(page, " %s</td><td class=\"n extra\">%s</td><td class=\"n extra\">%s</td></tr>",
             night->headline ?: "",
             night->ended ? units_time(night->ended - night->started).text : "",
             night->headline ? units_count(night->runs).text : "");
    }
    table_end(page);
}

static void show_nights(Page *page, const void *data)
{
    const NightList *list = data;
    layout_begin(page, "Nights", "/report", false);
    html(page, "<h1>Nights</h1><section class=\"card wide\">");
    if (list->nights->len)
        nights_show_table(page, list->nights);
    else
        part_empty(page, "Each farm run is listed here.", "farm run --for 10m");
    part_pager(page, LIST_PAGE_SIZE, list->nights->len, list->total);
    card_end(page);
}

const View nights_view = {.type = &night_list_type, .read = read_nights, .show = show_nights};
