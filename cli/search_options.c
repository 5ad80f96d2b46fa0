#include "cli/search_options.h"

#include "base/error.h"

void search_options_clear(SearchOptions *options)
{
    g_strfreev(options->spec.filter.archs);
    g_strfreev(options->spec.filter.configs);
    g_strfreev(options->spec.filter.flavours);
    g_strfreev(options->spec.filter.tests);
    g_free(options->time_text);
    g_free(options->engine_text);
}

void search_options_accept(Cli *cli, SearchOptions *options)
{
    const GOptionEntry entries[] = {
        {"for", 0, 0, G_OPTION_ARG_FILENAME, &options->time_text, "Stop after this long", "TIME"},
        {"runs", 0, 0, G_OPTION_ARG_INT64, &options->runs, "Stop after this many runs in all", "N"},
        {"engine", 0, 0, G_OPTION_ARG_FILENAME, &options->engine_text,
         "qemu-user, native or libvirt", "ENGINE"},
        {0},
    };
    options->runs = G_MININT64;
    cli_accept(cli, entries);
    cli_accept_run_options(cli);
    cli_accept_aim(cli);
}

void search_options_accept_filter(Cli *cli, SearchOptions *options)
{
    CellFilter *filter = &options->spec.filter;
    const GOptionEntry entries[] = {
        {"arch", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &filter->archs, "Only these architectures",
         "A,..."},
        {"config", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &filter->configs, "Only these configs",
         "C,..."},
        {"flavour", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &filter->flavours, "Only these flavours",
         "F,..."},
        {"test", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &filter->tests, "Only the tests that match",
         "GLOB"},
        {0},
    };
    cli_accept(cli, entries);
}

bool search_options_finish(SearchOptions *options, GError **error)
{
    SearchSpec *spec = &options->spec;

    if (options->runs != G_MININT64 && (spec->runs = options->runs) < 1)
        return error_usage(error, "--runs takes a number of 1 or more");
    spec->engine = options->engine_text ? &options->engine : NULL;
    return cli_time("--for", options->time_text, &spec->time, error) &&
           (!spec->engine || engine_kind_parse(options->engine_text, &options->engine, error));
}
