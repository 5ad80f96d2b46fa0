#include <stdio.h>
#include <unistd.h>

#include "base/error.h"
#include "base/log.h"
#include "cli/night.h"
#include "cli/print.h"
#include "cli/search_options.h"
#include "cli/summary.h"
#include "controller/app/search_driver.h"
#include "controller/maintenance/backup.h"
#include "controller/remote/slurm.h"
#include "web/workers_endpoint.h"

enum {
    MOST_SLURM_WORKERS = 5000
};

typedef struct {
    SearchOptions search;
    char *revision;
    char *build;
    char *report;
    char *fail_on;
    char *listen;
    char *certificate;
    char *key;
    int slurm;
    bool listen_given; /* --listen was given, and is not only for Slurm's workers. */
} RunOptions;

static void options_clear(RunOptions *options)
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
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RunOptions, options_clear)

static bool parse(Cli *cli, RunOptions *options, GError **error)
{
    const GOptionArg text = G_OPTION_ARG_FILENAME;
    const GOptionEntry entries[] = {
        {"rev", 0, 0, text, &options->revision, "Test this commit", "REV"},
        {"build", 0, 0, text, &options->build, "Test this local build, outside the branch's rates",
         "FOLDER"},
        {"report", 0, 0, text, &options->report, "Write the night's report here", "FOLDER"},
        {"fail-on", 0, 0, text, &options->fail_on, NIGHT_FAIL_ON_HELP, "WHICH"},
        {"listen", 0, 0, text, &options->listen, "Serve the dashboard and workers here", "ADDR"},
        {"slurm", 0, 0, G_OPTION_ARG_INT, &options->slurm,
         "Keep this many workers alive as Slurm jobs", "N"},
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
    if (options->slurm < 0 || options->slurm > MOST_SLURM_WORKERS)
        return error_usage(error, "--slurm takes a number of workers, up to %d",
                           MOST_SLURM_WORKERS);
    options->listen_given = options->listen != NULL;
    if (options->slurm && !options->listen)
        options->listen = g_strdup("0.0.0.0:0");
    options->search.spec.revision = options->revision;
    options->search.spec.build_folder = options->build;
    return true;
}

/* What `--listen` and `--slurm` start. */
typedef struct {
    Hub *hub;
    Endpoint endpoints[2];
    Server *server;
    Slurm *slurm;
} RemoteServices;

static bool remote_services_start(RemoteServices *services, Farm *farm, const RunOptions *options,
                                  GError **error)
{
    services->hub = hub_start(farm);
    services->endpoints[0] = workers_endpoint(services->hub);
    services->server = server_start(&(ServerOptions){.state = farm->state,
                                                     .title = farm->project->name,
                                                     .listen = options->listen,
                                                     .certificate = options->certificate,
                                                     .key = options->key,
                                                     .endpoints = services->endpoints},
                                    error);
    if (!services->server)
        return false;
    log_notice("Listening at %s", server_url(services->server));
    return !options->slurm || (services->slurm = slurm_start(farm, options->slurm,
                                                             server_url(services->server), error));
}

/* The link holds the token, so it is kept out of a CI job's log, which many people can read. */
static void print_sign_in_link(Cli *cli, const Server *server)
{
    if (cli_wants_json(cli) || (*(g_getenv("CI") ?: "") && !isatty(STDOUT_FILENO)))
        return;
    g_autofree char *link = server_sign_in_link(server);
    print_line("This link signs you in: %s", link);
    fflush(stdout);
}

static void remote_services_stop(RemoteServices *services)
{
    if (services->server)
        hub_await_files(services->hub);
    g_clear_pointer(&services->slurm, slurm_stop);
    g_clear_pointer(&services->server, server_stop);
    g_clear_pointer(&services->hub, hub_stop);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(RemoteServices, remote_services_stop)

static ExitStatus run(Cli *cli, GError **error)
{
    g_auto(RunOptions) options = {0};
    if (!parse(cli, &options, error))
        return EXIT_USAGE;

    Project *project = cli_project(error);
    g_autoptr(Farm) farm =
        project ? (options.listen ? cli_farm_for_workers : cli_farm)(cli, project, error) : NULL;
    g_auto(RemoteServices) services = {0};
    Night night;
    if (!farm || (options.listen && !remote_services_start(&services, farm, &options, error)) ||
        !night_begin(&night, farm, options.report, options.fail_on, error))
        return EXIT_TROUBLE;

    if (options.listen_given)
        print_sign_in_link(cli, services.server);

    g_autoptr(Summary) summary = summary_new(farm);
    bool searched = search_driver_run(farm, &options.search.spec, summary, error);
    summary_end(summary);
    remote_services_stop(&services);
    ExitStatus status = searched ? cli_summary(cli, summary, error) : EXIT_TROUBLE;
    /* CI wants its report even from a night that went wrong. */
    night_end(&night, farm, &status, *error ? NULL : error);
    if (backup_is_small(farm->state))
        backup_snapshot(farm->state, NULL, NULL);
    return status;
}

COMMAND(run, .name = "run", .group = GROUP_RUN, .arguments = "",
        .summary = "Loop the matrix of farm.toml, until stopped or for a set time",
        .examples = "farm run --for 8h --report out --fail-on new\n"
                    "farm run --runs 1000 --arch arm32 --config gcstress0xc --test 'gc/*'\n"
                    "farm run --build ../vm/out --for 10m\n"
                    "farm run --listen 8420\n"
                    "farm run -j 0 --slurm 50 --for 8h",
        .run = run);
