#include "web/rate_filters.h"

#include "base/process.h"
#include "controller/report/rates/rates.h"
#include "web/lists.h"

bool rate_filters_read(const ViewArgs *args, RateQuery *query, GError **error)
{
    for (const char *const *option = rate_query_options; *option; option++) {
        const char *value = view_parameter(args, *option);
        if (value && !rates_set_option(args->store, query, *option, value, error))
            return false;
    }
    return true;
}

json_t *rate_filters_of(const Page *page)
{
    json_t *filters = json_object();
    for (const char *const *option = rate_query_options; *option; option++)
        if (!g_strv_contains(STRINGS("by", "limit", "sort"), *option))
            json_object_set_new(filters, *option, json_text(page_parameter(page, *option)));
    return filters;
}

int rate_filters_last_day(Store *store)
{
    DayRange days = {0};
    store_rate_days(store, &(RateQuery){0}, &days, NULL);
    return days.last ?: (int)(clock_wall() / DAY);
}

void rate_filters_show(Page *page, int last_day)
{
    part_arch_select(page);
    part_input(page, "Config", "config", "any");
    part_input(page, "Cluster", "cluster", "any");
    for (const char *const *rare = STRINGS("flavour", "commit", "worker", "until"); *rare; rare++)
        if (*page_parameter(page, *rare))
            part_input(page, *rare, *rare, "");
    /* They are dates, so that they are the very days that the overview counts. */
    g_autofree char *two_days = clock_format_day(last_day - 1);
    g_autofree char *week = clock_format_day(last_day - RECENT_DAYS + 1);
    g_autofree char *month = clock_format_day(last_day - 29);
    part_select(
        page, "Days", "since",
        STRINGS("", "all", two_days, "the last 2", week, "the last 7", month, "the last 30"));
}
