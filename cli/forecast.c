#include "cli/forecast.h"

#include "base/list.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/print.h"

static UnitText format_seconds(double seconds)
{
    return units_time((Micros)(seconds * SECOND));
}

static char *format_reasons(unsigned reasons)
{
    GString *text = g_string_new(NULL);
    for (ForecastReason reason = 0; reason < FORECAST_REASON_COUNT; reason++)
        if (reasons >> reason & 1)
            g_string_append_printf(text, "%s%s", text->len ? ", " : "",
                                   forecast_reason_name(reason));
    return g_string_free(text, FALSE);
}

static void print_split(const char *heading, const GPtrArray *rows)
{
    g_autofree char *headings = g_strconcat(heading, "\t>TIME\t>RUNS\tWHY", NULL);
    Table *table = table_new(headings);

    each_in (const ForecastRow, row, rows) {
        g_autofree char *reasons = format_reasons(row->reasons);
        g_autofree char *share = g_strdup_printf("%.1f%%", 100 * row->share);
        table_add(table, row->name, share, units_count(row->runs).text, reasons);
    }
    print_blank();
    table_print(table);
}

static void print_coverage(const Forecast *forecast)
{
    if (forecast->covered == forecast->cells)
        print_line(
            "Every cell runs once in %s. The rest goes where new clusters are likeliest, for about"
            " %s runs in all.",
            format_seconds(forecast->first_runs_seconds).text, units_count(forecast->runs).text);
    else if (forecast->rounds_to_cover)
        print_line("%s of %s cells run, the longest neglected first; %s such runs cover them all.",
                   units_count(forecast->covered).text, units_count(forecast->cells).text,
                   units_count(forecast->rounds_to_cover).text);
    else
        print_line("The builds leave no time for any run.");
    if (forecast->cells_untimed)
        print_line("%s cells have never been timed, so their time is a guess.",
                   units_count(forecast->cells_untimed).text);
}

void print_forecast(const Forecast *forecast)
{
    print_heading("In %s on %d slot%s", format_seconds(forecast->seconds).text, forecast->slots,
                  text_plural(forecast->slots));
    if (forecast->builds)
        print_line("%d build%s first: %s, and %d never timed.", forecast->builds,
                   text_plural(forecast->builds), format_seconds(forecast->build_seconds).text,
                   forecast->builds_untimed);
    print_coverage(forecast);
    print_split("ARCH", forecast->split.arch);
    print_split("CONFIG", forecast->split.config);
    print_split("TEST", forecast->split.test);
}
