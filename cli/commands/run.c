#include "base/error.h"
#include "cli/search_options.h"
#include "cli/summary.h"

static ExitStatus run(Cli *cli, GError **error)
{
    g_auto(SearchOptions) search = {0};
    g_autofree char *revision = NULL;
    g_autofree char *build = NULL;
    const GOptionEntry options[] = {
        {"rev", 0, 0, G_OPTION_ARG_FILENAME, &revision, "Test this commit", "REV"},
        {"build", 0, 0, G_OPTION_ARG_FILENAME, &build,
         "Test this local build, outside the branch's rates", "FOLDER"},
        {0},
    };
    search_options_accept(cli, &search);
    search_options_accept_filter(cli, &search);
    if (!cli_parse(cli, options, 0, 0, error) || !search_options_finish(&search, error))
        return EXIT_USAGE;
    if (revision && build)
        return error_usage(error, "give --rev or --build, not both");
    if (cli_run_options(cli).jobs == 0)
        return error_usage(error, "with -j 0 nothing would run");
    search.spec.revision = revision;
    search.spec.build_folder = build;

    Project *project = cli_project(error);
    g_autoptr(Farm) farm = project ? cli_farm(cli, project, error) : NULL;
    if (!farm)
        return EXIT_TROUBLE;
    g_autoptr(Summary) summary = summary_new(farm);
    if (!search_run(farm, &search.spec, summary, error))
        return EXIT_TROUBLE;
    return cli_summary(cli, summary, error);
}

COMMAND(run, .name = "run", .group = GROUP_RUN, .arguments = "",
        .summary = "Loop the matrix of farm.toml, until stopped or for a set time",
        .examples = "farm run --for 8h\n"
                    "farm run --runs 1000 --arch arm32 --config gcstress0xc --test 'gc/*'\n"
                    "farm run --build ../vm/out --for 10m",
        .run = run);
