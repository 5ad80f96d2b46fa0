#include "base/error.h"
#include "cli/replaying.h"
#include "controller/investigate/debug/bundle.h"
#include "controller/store/clusters.h"

#define USUAL_SEARCH (10 * MINUTE)

static ReproSource *load_source(Farm *farm, const char *id, FailureId chosen, GError **error)
{
    ClusterId cluster = 0;

    if (!chosen)
        return store_cluster_find(farm->store, id, &cluster, error)
                   ? repro_source_load(farm, cluster, error)
                   : NULL;
    g_autoptr(StoredFailure) failure = bundle_choose(farm->store, id, chosen, error);
    return failure ? repro_source_of_own_run(g_steal_pointer(&failure)) : NULL;
}

static bool replay_cluster(Cli *cli, ReplayRequest *request, FailureId chosen, int *status,
                           GError **error)
{
    g_autoptr(Farm) farm = cli_farm(cli, NULL, error);
    g_autoptr(ReproSource) source =
        farm ? load_source(farm, cli_arguments(cli)[0], chosen, error) : NULL;
    g_autoptr(Target) target =
        source ? target_of_failure(farm, source->failure, NULL, farm->cancel, error) : NULL;

    request->search.target = target;
    request->search.source = source;
    return target && cli_replay(cli, farm, request, status, error);
}

static ExitStatus replay(Cli *cli, GError **error)
{
    ReplayRequest request = {.search.runs = G_MAXINT64};
    gboolean listens = FALSE;
    gint64 chosen = 0;
    g_autofree char *gdb = NULL;
    g_autofree char *time = NULL;
    const GOptionEntry options[] = {
        {"failure", 0, 0, G_OPTION_ARG_INT64, &chosen,
         "Replay this failure of the cluster, and not its recipe", "ID"},
        {"gdb", 0, 0, G_OPTION_ARG_FILENAME, &gdb, "Use this in place of gdb-multiarch", "PROGRAM"},
        {"listen", 0, 0, G_OPTION_ARG_NONE, &listens,
         "Start no gdb, but serve its protocol on loopback", NULL},
        {"port", 0, 0, G_OPTION_ARG_INT, &request.port, "Listen on this port, and not any free one",
         "N"},
        {"runs", 0, 0, G_OPTION_ARG_INT64, &request.search.runs,
         "Search for a steered failure in at most this many runs", "N"},
        {"for", 0, 0, G_OPTION_ARG_FILENAME, &time, "Search for at most this long (default 10m)",
         "TIME"},
        {0},
    };
    int status = 0;

    request.search.time = USUAL_SEARCH;
    cli_accept_run_options(cli);
    if (!cli_parse(cli, options, 1, CLI_ANY, error) ||
        !cli_time("--for", time, &request.search.time, error))
        return EXIT_USAGE;
    request.extra = (const char *const *)cli_arguments(cli) + 1;
    request.gdb = gdb;
    request.listens = listens || request.port;
    if (cli_dashes_at(cli) != 1 && *request.extra)
        return error_usage(error, "replay takes one cluster; arguments for gdb go after --");
    if (request.search.runs < 1)
        return error_usage(error, "--runs must be at least 1");
    if (request.port < 0 || request.port > G_MAXUINT16)
        return error_usage(error, "--port must be from 0 to %d", G_MAXUINT16);
    if (cli_wants_json(cli) && !request.listens)
        return error_usage(error, "--json goes with --listen");
    return replay_cluster(cli, &request, chosen, &status, error) ? (ExitStatus)status
                                                                 : EXIT_TROUBLE;
}

COMMAND(replay, .name = "replay", .group = GROUP_INVESTIGATE,
        .arguments = "CLUSTER [-- GDB-ARGUMENTS...]",
        .summary = "Run a failure again under gdb, which can then go backwards from it",
        .examples = "farm replay 3\n"
                    "farm replay 3 -- -ex 'watch -l node->next' -ex reverse-continue\n"
                    "farm replay 3 --listen",
        .run = replay);
