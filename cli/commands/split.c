#include "cli/editing.h"
#include "controller/report/rates/review.h"

static ExitStatus run_split(Cli *cli, GError **error)
{
    g_auto(GStrv) failures = NULL;
    const GOptionEntry options[] = {
        {"failure", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &failures,
         "Move this one failure; later ones like it stay", "ID"},
        {0},
    };
    if (!cli_parse(cli, options, 1, CLI_ANY, error))
        return EXIT_USAGE;
    const char *const *arguments = (const char *const *)cli_arguments(cli);
    if (!arguments[1] && !failures) {
        error_usage(error, "name the signatures or failures to move; `farm show %s` lists them",
                    arguments[0]);
        return EXIT_USAGE;
    }
    ClusterId cluster = 0;
    g_autoptr(Store) store = cli_store(STORE_READ, error);
    if (!store || !store_cluster_find(store, arguments[0], &cluster, error))
        return EXIT_TROUBLE;
    ClusterEdit *edit =
        store_edit_split(store, cluster, arguments + 1, (const char *const *)failures, error);
    rates_review_after_edit(store);
    return editing_report(cli, edit);
}

COMMAND(split, .name = "split", .group = GROUP_EDIT, .arguments = "CLUSTER [SIGNATURE...]",
        .summary = "Move some of a cluster's signatures or failures to a new cluster",
        .examples = "farm split 3 14\n"
                    "farm split 3 --failure 118 --failure 121",
        .run = run_split);
