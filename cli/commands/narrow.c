#include "controller/investigate/narrow.h"

#include "base/error.h"
#include "base/stats.h"
#include "base/units.h"
#include "cli/cli.h"
#include "cli/print.h"
#include "controller/store/clusters.h"

static void print_settings(const json_t *settings)
{
    if (!json_array_size(settings))
        return;
    print_blank();
    Table *table = table_new("SETTING\tEFFECT\t>FAILED WITHOUT\t>RUNS");
    size_t index = 0;
    json_t *setting = NULL;
    json_array_foreach (settings, index, setting)
        table_add(table, json_get_text(setting, "setting"), json_get_text(setting, "effect"),
                  units_count(json_get_int(setting, "hits")).text,
                  units_count(json_get_int(setting, "runs")).text);
    table_print(table);
}

static void print_result(const json_t *result)
{
    int64_t hits = json_get_int(result, "hits");
    int64_t runs = json_get_int(result, "runs");
    print_line("Cluster %s %s%s in %s: %s of %s runs failed%s (%s).",
               json_get_text(result, "cluster"), hits ? "is " : "did not come again",
               hits ? json_get_text(result, "kind") : "", json_get_text(result, "cell"),
               units_count(hits).text, units_count(runs).text,
               json_is_true(json_object_get(result, "stalls")) ? " under stalls" : "",
               stats_range(hits, runs).text);
    print_settings(json_object_get(result, "settings"));
    const json_t *knob = json_object_get(result, "knob");
    if (knob) {
        print_blank();
        print_line("Knob: %s.", json_get_text(knob, "summary"));
    }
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
    g_autoptr(json_t) result = NULL;
    if (!farm || !store_cluster_find(farm->store, cli_arguments(cli)[0], &cluster, error) ||
        !(result = narrow_cluster(farm, cluster, &options, farm->cancel, error)))
        return EXIT_TROUBLE;
    (cli_wants_json(cli) ? print_json : print_result)(result);
    return json_get_int(result, "hits") ? EXIT_DONE : EXIT_TROUBLE;
}

COMMAND(narrow, .name = "narrow", .group = GROUP_INVESTIGATE, .arguments = "CLUSTER",
        .summary = "Tell whether a failure is certain or flaky, and which stress settings it needs",
        .examples =
            "farm narrow 3\n"
            "farm narrow 3 --knob 'DOTNET_JitStressRange={lo:x}-{hi:x}' --range 0..0xffffffff",
        .run = narrow);
