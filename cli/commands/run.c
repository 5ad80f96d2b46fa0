#include "base/error.h"
#include "base/log.h"
#include "cli/night.h"
#include "cli/search_options.h"
#include "cli/summary.h"
#include "web/server.h"

typedef struct {
    SearchOptions search;
    char *revision;
    char *build;
    char *report;
    char *fail_on;
    char *listen;
    char *certificate;
    char *key;
} Options;

static void options_clear(Options *options)
{
    search_options_clear(&options->search);
    g_free(options->revision);
    g_free(options->build);
    g_free(options->report);
    g_free(options->fail_on);
    g_free(options->listen);
    g_free(options->certificate);
    g_free(options->key);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Options, options_clear)

static bool parse(Cli *cli, Options *options, GError **error)
{
    const GOptionArg text = G_OPTION_ARG_FILENAME;
    const GOptionEntry entries[] = {
        {"rev", 0, 0, text, &options->revision, "Test this commit", "REV"},
        {"build", 0, 0, text, &options->build, "Test this local build, outside the branch's rates",
         "FOLDER"},
        {"report", 0, 0, text, &options->report, "Write the night's report here", "FOLDER"},
        {"fail-on", 0, 0, text, &options->fail_on, NIGHT_FAIL_ON_HELP, "WHICH"},
        {"listen", 0, 0, text, &options->listen, "Serve the dashboard and workers here", "ADDR"},
        {"tls-cert", 0, 0, text, &options->certificate, "A certificate for that, in PEM", "FILE"},
        {"tls-key", 0, 0, text, &options->key, "Its key", "FILE"},
        {0},
    };
    search_options_accept(cli, &options->search);
    search_options_accept_filter(cli, &options->search);
    if (!cli_parse(cli, entries, 0, 0, error) || !search_options_finish(&options->search, error))
        return false;
    if (options->revision && options->build)
        return error_usage(error, "give --rev or --build, not both");
    if (cli_run_options(cli).jobs == 0 && !options->listen)
        return error_usage(error, "with -j 0 nothing would run: workers need --listen");
    options->search.spec.revision = options->revision;
    options->search.spec.build_folder = options->build;
    return true;
}

static Server *start_server(const Farm *farm, const Options *options, GError **error)
{
    Server *server = server_start(&(ServerOptions){.state = farm->state,
                                                   .title = farm->project->name,
                                                   .listen = options->listen,
                                                   .certificate = options->certificate,
                                                   .key = options->key},
                                  error);
    if (server)
        log_notice("Listening at %s", server_url(server));
    return server;
}

static ExitStatus run(Cli *cli, GError **error)
{
    g_auto(Options) options = {0};
    if (!parse(cli, &options, error))
        return EXIT_USAGE;

    Project *project = cli_project(error);
    g_autoptr(Farm) farm = project ? cli_farm(cli, project, error) : NULL;
    g_autoptr(Server) server = NULL;
    Night night;
    if (!farm || (options.listen && !(server = start_server(farm, &options, error))) ||
        !night_begin(&night, farm, options.report, options.fail_on, error))
        return EXIT_TROUBLE;

    g_autoptr(Summary) summary = summary_new(farm);
    ExitStatus status = EXIT_TROUBLE;
    if (search_run(farm, &options.search.spec, summary, error))
        status = cli_summary(cli, summary, error);
    /* CI wants its report even from a night that went wrong. */
    night_end(&night, farm, &status, *error ? NULL : error);
    return status;
}

COMMAND(run, .name = "run", .group = GROUP_RUN, .arguments = "",
        .summary = "Loop the matrix of farm.toml, until stopped or for a set time",
        .examples = "farm run --for 8h --report out --fail-on new\n"
                    "farm run --runs 1000 --arch arm32 --config gcstress0xc --test 'gc/*'\n"
                    "farm run --build ../vm/out --for 10m\n"
                    "farm run --listen 8420",
        .run = run);
