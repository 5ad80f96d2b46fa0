#include "base/error.h"
#include "cli/cli.h"
#include "cli/print.h"
#include "controller/investigate/crosscheck.h"
#include "controller/store/clusters.h"
#include "controller/store/cross_checks.h"

static ExitStatus confirm(Cli *cli, GError **error)
{
    g_autofree char *time = NULL;
    g_autofree char *engine_name = NULL;
    CrossCheckBudget budget = {.time = MINUTE, .runs = G_MAXINT64};
    const GOptionEntry options[] = {
        {"for", 0, 0, G_OPTION_ARG_FILENAME, &time, "Give up after this long (default 1m)", "TIME"},
        {"runs", 0, 0, G_OPTION_ARG_INT64, &budget.runs,
         "Give up after this many runs on the second engine", "N"},
        {"engine", 0, 0, G_OPTION_ARG_FILENAME, &engine_name,
         "The second engine: native or libvirt (default: native if it can be)", "ENGINE"},
        {0}};
    EngineKind engine = ENGINE_NATIVE;
    cli_accept_run_options(cli);
    if (!cli_parse(cli, options, 1, 1, error) || !cli_time("--for", time, &budget.time, error) ||
        (engine_name && !engine_kind_parse(engine_name, &engine, error)) ||
        !(budget.runs > 0 || error_usage(error, "--runs must be at least 1")))
        return EXIT_USAGE;
    budget.engine = engine_name ? &engine : NULL;

    ClusterId cluster = 0;
    g_autoptr(Farm) farm = cli_farm(cli, NULL, error);
    if (!farm || !store_cluster_find(farm->store, cli_arguments(cli)[0], &cluster, error) ||
        !crosscheck_cluster(farm, cluster, &budget, farm->cancel, error))
        return EXIT_TROUBLE;
    g_autoptr(CrossCheckResult) result = store_cross_check_result(farm->store, cluster, error);
    if (!result)
        return EXIT_TROUBLE;

    if (cli_wants_json(cli))
        print_struct(&cross_check_result_type, result);
    else
        print_line("Cluster %" G_GINT64_FORMAT " is %s.", cluster, result->summary);
    return EXIT_DONE;
}

COMMAND(confirm, .name = "confirm", .group = GROUP_INVESTIGATE, .arguments = "CLUSTER",
        .summary = "Retry a cluster on a second engine, to tell whether it is the emulator's doing",
        .examples = "farm confirm 3\nfarm confirm 3 --engine libvirt --for 10m", .run = confirm);
