#include "base/units.h"

#include <inttypes.h>

#include "base/error.h"

typedef struct {
    int64_t value;
    const char *names[7];
} Unit;

static const Unit times[] = {
    {SECOND, {"", "s", "sec", "secs", "second", "seconds"}},
    {MILLISECOND, {"ms", "msec", "millisecond", "milliseconds"}},
    {MINUTE, {"m", "min", "mins", "minute", "minutes"}},
    {HOUR, {"h", "hr", "hrs", "hour", "hours"}},
    {DAY, {"d", "day", "days"}},
    {7 * DAY, {"w", "week", "weeks"}},
    {0},
};

static const Unit sizes[] = {
    {1, {"", "b", "byte", "bytes"}},        {KIB, {"k", "kb", "ki", "kib"}},
    {MIB, {"m", "mb", "mi", "mib"}},        {GIB, {"g", "gb", "gi", "gib"}},
    {1024 * GIB, {"t", "tb", "ti", "tib"}}, {0},
};

/* Reads a number and its unit from the front of *TEXT. Negative if there is none. */
static double take_amount(const char **text, const Unit *units)
{
    g_autofree char *digits = g_strndup(*text, strspn(*text, "0123456789."));
    char *end = NULL;
    double number = g_ascii_strtod(digits, &end);
    if (end == digits || *end)
        return -1;

    const char *rest = *text + strlen(digits);
    rest += strspn(rest, " \t");
    g_autofree char *name = g_strndup(rest, strspn(rest, "abcdefghijklmnopqrstuvwxyz"));
    rest += strlen(name);
    *text = rest + strspn(rest, " \t");

    for (const Unit *unit = units; unit->value; unit++)
        if (g_strv_contains(unit->names, name))
            return number * (double)unit->value;
    return -1;
}

/* A sum of amounts, as in "1h 30m". "1h 30" could mean minutes or seconds, and is refused. */
static bool parse_sum(const char *text, const Unit *units, int64_t *value)
{
    g_autofree char *lower = g_strstrip(g_ascii_strdown(text, -1));
    const char *rest = lower;
    double sum = 0;
    int parts = 0;

    do {
        if (parts++ && g_ascii_isdigit(lower[strlen(lower) - 1]))
            return false;
        double amount = take_amount(&rest, units);
        if (amount < 0 || (sum += amount) > 0x1p60)
            return false;
    } while (*rest);
    *value = (int64_t)(sum + 0.5);
    return true;
}

bool units_parse_time(const char *text, Micros *time, GError **error)
{
    return parse_sum(text, times, time) ||
           error_usage(error, "'%s' is not a length of time; write it like 30s, 5m or 1h30m", text);
}

bool units_parse_size(const char *text, int64_t *bytes, GError **error)
{
    return parse_sum(text, sizes, bytes) ||
           error_usage(error, "'%s' is not a size; write it like 64k, 512M or 2G", text);
}

static UnitText unit_text(const char *format, ...) G_GNUC_PRINTF(1, 2);
static UnitText unit_text(const char *format, ...)
{
    UnitText result;
    va_list arguments;
    va_start(arguments, format);
    g_vsnprintf(result.text, sizeof result.text, format, arguments);
    va_end(arguments);
    return result;
}

UnitText units_time(Micros time)
{
    if (time < SECOND)
        return unit_text("%" PRId64 "ms", time / MILLISECOND);
    if (time < MINUTE)
        return unit_text("%.2gs", (double)time / SECOND);
    if (time < HOUR)
        return unit_text("%" PRId64 "m%02" PRId64 "s", time / MINUTE, time % MINUTE / SECOND);
    if (time < 2 * DAY)
        return unit_text("%" PRId64 "h%02" PRId64 "m", time / HOUR, time % HOUR / MINUTE);
    return unit_text("%" PRId64 "d%02" PRId64 "h", time / DAY, time % DAY / HOUR);
}

UnitText units_size(int64_t bytes)
{
    g_autofree char *size = g_format_size_full((guint64)bytes, G_FORMAT_SIZE_IEC_UNITS);
    g_auto(GStrv) parts = g_strsplit(size, "\u00a0", 2);
    return parts[1] ? unit_text("%s %s", parts[0], parts[1]) : unit_text("%s", size);
}

UnitText units_id(int64_t id)
{
    UnitText unit;
    g_snprintf(unit.text, sizeof unit.text, "%" G_GINT64_FORMAT, id);
    return unit;
}

UnitText units_count(int64_t count)
{
    if (count < 1000)
        return unit_text("%" PRId64, count);
    return unit_text("%s,%03" PRId64, units_count(count / 1000).text, count % 1000);
}

UnitText units_rate(int64_t count, Micros elapsed)
{
    double each_second = (double)count * SECOND / (double)elapsed;
    if (!count || each_second >= 1)
        return unit_text("%.1f/s", each_second);
    if (each_second * 60 >= 1)
        return unit_text("%.1f/min", each_second * 60);
    return unit_text("%.1f/h", each_second * 3600);
}
