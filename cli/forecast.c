#include "cli/forecast.h"

#include "base/text.h"
#include "base/units.h"
#include "cli/print.h"

static UnitText time_of(const json_t *forecast, const char *key)
{
    return units_time((Micros)(json_number_value(json_object_get(forecast, key)) * SECOND));
}

static void print_split(const char *axis, const json_t *parts)
{
    g_autofree char *name = g_ascii_strup(axis, -1);
    g_autofree char *headings = g_strconcat(name, "\t>TIME\t>RUNS\tWHY", NULL);
    Table *table = table_new(headings);

    for (size_t i = 0; i < json_array_size(parts); i++) {
        const json_t *part = json_array_get(parts, i);
        g_auto(GStrv) reasons = json_to_strv(json_object_get(part, "why"));
        g_autofree char *why = g_strjoinv(", ", reasons);
        g_autofree char *share =
            g_strdup_printf("%.1f%%", 100 * json_number_value(json_object_get(part, "share")));
        table_add(table, json_get_text(part, "name"), share,
                  units_count(json_get_int(part, "runs")).text, why);
    }
    print_blank();
    table_print(table);
}

static void print_coverage(const json_t *forecast)
{
    int64_t cells = json_get_int(forecast, "cells");
    int64_t covered = json_get_int(forecast, "covered");
    int64_t rounds = json_get_int(forecast, "rounds_to_cover");

    if (covered == cells)
        print_line(
            "Every cell runs once in %s. The rest goes where new clusters are likeliest, for about"
            " %s runs in all.",
            time_of(forecast, "first_runs_seconds").text,
            units_count(json_get_int(forecast, "runs")).text);
    else if (rounds)
        print_line("%s of %s cells run, the longest neglected first; %s such runs cover them all.",
                   units_count(covered).text, units_count(cells).text, units_count(rounds).text);
    else
        print_line("The builds leave no time for any run.");
    if (json_get_int(forecast, "cells_untimed"))
        print_line("%s cells have never been timed, so their time is a guess.",
                   units_count(json_get_int(forecast, "cells_untimed")).text);
}

void print_forecast(const json_t *forecast)
{
    int slots = (int)json_get_int(forecast, "slots");
    int builds = (int)json_get_int(forecast, "builds");

    print_heading("In %s on %d slot%s", time_of(forecast, "seconds").text, slots,
                  text_plural(slots));
    if (builds)
        print_line("%d build%s first: %s, and %d never timed.", builds, text_plural(builds),
                   time_of(forecast, "build_seconds").text,
                   (int)json_get_int(forecast, "builds_untimed"));
    print_coverage(forecast);

    const char *axis = NULL;
    json_t *parts = NULL;
    json_object_foreach (json_object_get(forecast, "split"), axis, parts)
        print_split(axis, parts);
}
