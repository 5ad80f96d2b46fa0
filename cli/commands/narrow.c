#include "controller/investigate/narrow/narrow.h"

#include "base/error.h"
#include "base/list.h"
#include "base/stats.h"
#include "base/units.h"
#include "cli/cli.h"
#include "cli/print.h"
#include "controller/store/clusters.h"

static void print_settings(const GPtrArray *settings)
{
    if (!settings->len)
        return;
    print_blank();
    Table *table = table_new("SETTING\tEFFECT\t>FAILED WITHOUT\t>RUNS");
    each_in (const SettingResult, result, settings)
        table_add(table, result->setting, setting_effect_name(result->effect),
                  units_count(result->hits).text, units_count(result->runs).text);
    table_print(table);
}

static void print_result(const NarrowResult *result)
{
    print_line("Cluster %" G_GINT64_FORMAT " %s%s in %s: %s of %s runs failed%s (%s).",
               result->cluster, result->hits ? "is " : "did not come again",
               result->hits ? repeatability_name(result->repeatability) : "", result->cell,
               units_count(result->hits).text, units_count(result->runs).text,
               result->stalls ? " under stalls" : "", stats_range(result->hits, result->runs).text);
    print_settings(result->settings);
    if (result->knob) {
        print_blank();
        print_line("Knob: %s.", result->knob->summary);
    }
    if (result->interrupted)
        print_line("It was interrupted, so this is not all.");
}

static ExitStatus narrow(Cli *cli, GError **error)
{
    g_autofree char *pattern = NULL, *range = NULL, *time = NULL;
    const GOptionEntry entries[] = {
        {"knob", 0, 0, G_OPTION_ARG_FILENAME, &pattern,
         "Bisect the number in this variable or option: {n}, or {lo} and {hi}", "SETTING"},
        {"range", 0, 0, G_OPTION_ARG_FILENAME, &range,
         "The knob's values, ending with one that fails", "FROM..TO"},
        {"for", 0, 0, G_OPTION_ARG_FILENAME, &time, "Stop after this long", "TIME"},
        {0}};
    Knob knob;
    NarrowOptions options = {0};
    cli_accept_run_options(cli);
    if (!cli_parse(cli, entries, 1, 1, error) || !cli_time("--for", time, &options.budget, error) ||
        !(!pattern == !range || error_usage(error, "--knob and --range go together")) ||
        (pattern && !knob_parse(pattern, range, &knob, error)))
        return EXIT_USAGE;
    options.knob = pattern ? &knob : NULL;

    ClusterId cluster = 0;
    g_autoptr(Farm) farm = cli_farm(cli, NULL, error);
    g_autoptr(NarrowResult) result = NULL;
    if (!farm || !store_cluster_find(farm->store, cli_arguments(cli)[0], &cluster, error) ||
        !(result = narrow_cluster(farm, cluster, &options, farm->cancel, error)))
        return EXIT_TROUBLE;
    if (cli_wants_json(cli)) {
        g_autoptr(json_t) json = narrow_result_to_json(result);
        print_json(json);
    } else {
        print_result(result);
    }
    return result->hits && !result->interrupted ? EXIT_DONE : EXIT_TROUBLE;
}

COMMAND(narrow, .name = "narrow", .group = GROUP_INVESTIGATE, .arguments = "CLUSTER",
        .summary = "Tell whether a failure is certain or flaky, and which stress settings it needs",
        .examples =
            "farm narrow 3\n"
            "farm narrow 3 --knob 'DOTNET_JitStressRange={lo:x}-{hi:x}' --range 0..0xffffffff",
        .run = narrow);
