#include "base/clock.h"

#include <glib.h>

Micros clock_now(void)
{
    return g_get_monotonic_time();
}

Micros clock_wall(void)
{
    return g_get_real_time();
}

char *clock_format(Micros wall)
{
    g_autoptr(GDateTime) time = g_date_time_new_from_unix_utc(wall / SECOND);
    return time ? g_date_time_format(time, "%Y-%m-%d %H:%M") : g_strdup("?");
}

char *clock_format_day(int day)
{
    return g_strdelimit(clock_format(day * DAY), " ", '\0');
}
