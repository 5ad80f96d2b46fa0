#include <stdlib.h>

#include "base/error.h"
#include "cli/cli.h"
#include "cli/print.h"
#include "cli/print_bisection.h"
#include "controller/investigate/bisect/bisect.h"
#include "controller/store/clusters.h"

static bool bisect_given_command(Cli *cli, const BisectOptions *options, Micros timeout,
                                 BisectionReport **report, GError **error)
{
    if (options->repository)
        return error_usage(error,
                           "--repo is for a cluster; a command is bisected in this repository");
    g_autofree char *folder = realpath(".", NULL);
    if (!folder)
        return error_errno(error, "cannot find the current folder");
    BisectCommand command = {(const char *const *)cli_arguments(cli), folder,
                             MAX(cli_run_options(cli).jobs, 1), timeout};
    return bisect_command(&command, options, report, cli_cancel(cli), error);
}

static bool bisect_given_cluster(Cli *cli, const BisectOptions *options, Micros timeout,
                                 BisectionReport **report, GError **error)
{
    char **arguments = cli_arguments(cli);
    if (arguments[1])
        return error_usage(error,
                           "give one cluster, or a command after --; see `farm help bisect`");
    if (timeout)
        return error_usage(error, "--timeout is for a command; a cluster's test has its own");
    ClusterId cluster = 0;
    g_autoptr(Store) store = cli_store(STORE_READ, error);
    if (!store || !store_cluster_find(store, arguments[0], &cluster, error))
        return false;
    g_autoptr(Farm) farm = cli_farm(cli, NULL, error);
    return farm && bisect_cluster(farm, cluster, options, report, farm->cancel, error);
}

static bool check_numbers(BisectOptions *options, GError **error)
{
    if (options->budget.runs < 0 || options->budget.builds < 0)
        return error_usage(error, "--runs and --builds cannot be negative");
    options->confidence /= options->confidence > 1 ? 100 : 1;
    return options->confidence == 0 ||
           (options->confidence >= 0.6 && options->confidence <= 0.9999) ||
           error_usage(error, "--confidence takes a number from 0.6 to 0.9999");
}

static void print_report(Cli *cli, const BisectionReport *report)
{
    if (cli_wants_json(cli)) {
        print_struct(&bisection_report_type, report);
        return;
    }
    print_bisection(report);
    if (!report->finished)
        print_line("The same command goes on from here.");
}

static ExitStatus bisect(Cli *cli, GError **error)
{
    g_autofree char *good = NULL, *bad = NULL, *repository = NULL, *time = NULL,
                    *timeout_text = NULL;
    g_auto(GStrv) paths = NULL;
    gboolean fix = FALSE, first_parent = FALSE, restart = FALSE;
    BisectOptions options = {0};
    Micros timeout = 0;
    const GOptionEntry entries[] = {
        {"good", 0, 0, G_OPTION_ARG_FILENAME, &good,
         "A commit that does not fail (default: look for one)", "REV"},
        {"bad", 0, 0, G_OPTION_ARG_FILENAME, &bad,
         "A commit that fails (default: the last that did)", "REV"},
        {"fix", 0, 0, G_OPTION_ARG_NONE, &fix, "Find the commit that ended the failure", NULL},
        {"first-parent", 0, 0, G_OPTION_ARG_NONE, &first_parent, "Take each merge as one commit",
         NULL},
        {"path", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &paths,
         "Suspect the commits that touch this; may be repeated", "PATH"},
        {"repo", 0, 0, G_OPTION_ARG_FILENAME, &repository,
         "Vary only this repository, and hold the others", "NAME"},
        {"confidence", 0, 0, G_OPTION_ARG_DOUBLE, &options.confidence,
         "How sure to be (default 0.96)", "P"},
        {"for", 0, 0, G_OPTION_ARG_FILENAME, &time, "Pause after this long", "TIME"},
        {"runs", 0, 0, G_OPTION_ARG_INT64, &options.budget.runs, "Pause after this many runs", "N"},
        {"builds", 0, 0, G_OPTION_ARG_INT64, &options.budget.builds, "Pause after this many builds",
         "N"},
        {"restart", 0, 0, G_OPTION_ARG_NONE, &restart, "Forget earlier work on this question",
         NULL},
        {"timeout", 0, 0, G_OPTION_ARG_FILENAME, &timeout_text,
         "A command that takes longer has failed", "TIME"},
        {0}};
    cli_accept_run_options(cli);
    if (!cli_parse(cli, entries, 1, CLI_ANY, error) || !check_numbers(&options, error) ||
        !cli_time("--for", time, &options.budget.time, error) ||
        !cli_time("--timeout", timeout_text, &timeout, error))
        return EXIT_USAGE;
    options.range = (RangeOptions){good, bad, fix, first_parent, (const char *const *)paths};
    options.repository = repository;
    options.restart = restart;

    g_autoptr(BisectionReport) report = NULL;
    bool ended = (cli_dashes_at(cli) == 0 ? bisect_given_command : bisect_given_cluster)(
        cli, &options, timeout, &report, error);
    if (!ended && !(report && error_is(*error, ERROR_CANCELLED)))
        return EXIT_TROUBLE;
    print_report(cli, report);
    return report->verdict == BISECT_NOT_REPRODUCED ? EXIT_TROUBLE : EXIT_DONE;
}

COMMAND(
    bisect, .name = "bisect", .group = GROUP_INVESTIGATE, .arguments = "CLUSTER | -- COMMAND...",
    .summary = "Find the commit that brought a failure in, however flaky, or the one that ended it",
    .examples = "farm bisect 3\nfarm bisect 3 --good v2.1 --for 8h\nfarm bisect 3 --fix\n"
                "farm bisect --good v2.1 --bad HEAD -- sh -c 'make || exit 125; ./test'",
    .run = bisect);
