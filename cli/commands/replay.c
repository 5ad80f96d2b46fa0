#include "base/archive.h"
#include "base/error.h"
#include "cli/replaying.h"
#include "controller/investigate/debug/bundle.h"
#include "controller/investigate/debug/portable_replay.h"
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

static bool replay_cluster(Cli *cli, ReplayRequest *request, FailedRunSearch search,
                           FailureId chosen, GError **error)
{
    g_autoptr(Farm) farm = cli_farm(cli, NULL, error);
    g_autoptr(ReproSource) source =
        farm ? load_source(farm, cli_arguments(cli)[0], chosen, error) : NULL;
    if (!source)
        return false;

    g_autoptr(GError) no_target = NULL;
    g_autoptr(Target) target =
        target_of_failure(farm, source->failure, NULL, farm->cancel, &no_target);
    search.target = target;
    search.source = source;
    return cli_replay_cluster(cli, request, farm, &search, no_target, error);
}

/* The folder of an export, or else the one that is unpacked from its archive into SCRATCH. */
static char *find_export(const char *path, const char *scratch, GError **error)
{
    g_autofree char *unpacked = g_build_filename(scratch, "export", NULL);
    bool is_folder = g_file_test(path, G_FILE_TEST_IS_DIR);

    if (!is_folder &&
        !(files_make_folder(unpacked, error) && archive_unpack(path, unpacked, error)))
        return NULL;
    g_auto(GStrv) names = is_folder ? NULL : files_list(unpacked, NULL);
    g_autofree char *folder = is_folder ? g_build_filename(path, PORTABLE_REPLAY, NULL)
                                        : g_build_filename(unpacked, names && *names ? *names : "",
                                                           PORTABLE_REPLAY, NULL);
    if (g_file_test(folder, G_FILE_TEST_IS_DIR))
        return g_steal_pointer(&folder);
    error_usage(error, "%s holds no replay; `farm export` says whether it has added one", path);
    return NULL;
}

static bool replay_export(Cli *cli, ReplayRequest *request, GError **error)
{
    g_autofree char *scratch = g_dir_make_tmp("farm-XXXXXX", error);
    if (!scratch)
        return false;

    g_autofree char *folder = find_export(cli_arguments(cli)[0], scratch, error);
    g_autoptr(GPtrArray) writes = NULL;
    g_autoptr(FailedExactRun) run =
        folder ? portable_replay_run(folder, &writes, scratch, cli_cancel(cli), error) : NULL;
    bool done = run && cli_replay_run(cli, request, run, writes, scratch, error);
    files_remove(scratch, NULL);
    return done;
}

static bool names_export(const char *argument)
{
    return argument[strspn(argument, G_CSET_DIGITS)] &&
           (strpbrk(argument, "./") || g_file_test(argument, G_FILE_TEST_EXISTS));
}

static ExitStatus replay(Cli *cli, GError **error)
{
    ReplayRequest request = {0};
    FailedRunSearch search = {.runs = G_MAXINT64, .time = USUAL_SEARCH};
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
        {"runs", 0, 0, G_OPTION_ARG_INT64, &search.runs,
         "Search for a steered failure in at most this many runs", "N"},
        {"for", 0, 0, G_OPTION_ARG_FILENAME, &time, "Search for at most this long (default 10m)",
         "TIME"},
        {0},
    };

    cli_accept_run_options(cli);
    if (!cli_parse(cli, options, 1, CLI_ANY, error) ||
        !cli_time("--for", time, &search.time, error))
        return EXIT_USAGE;
    request.extra = (const char *const *)cli_arguments(cli) + 1;
    request.gdb = gdb;
    request.listens = listens || request.port;
    if (cli_dashes_at(cli) != 1 && *request.extra)
        return error_usage(error, "replay takes one cluster; arguments for gdb go after --");
    if (search.runs < 1)
        return error_usage(error, "--runs must be at least 1");
    if (request.port < 0 || request.port > G_MAXUINT16)
        return error_usage(error, "--port must be from 0 to %d", G_MAXUINT16);
    if (cli_wants_json(cli) && !request.listens)
        return error_usage(error, "--json goes with --listen");
    bool done = names_export(cli_arguments(cli)[0])
                    ? replay_export(cli, &request, error)
                    : replay_cluster(cli, &request, search, chosen, error);
    return done ? (ExitStatus)request.status : EXIT_TROUBLE;
}

COMMAND(replay, .name = "replay", .group = GROUP_INVESTIGATE,
        .arguments = "CLUSTER|EXPORT [-- GDB-ARGUMENTS...]",
        .summary = "Run a failure again under gdb, which can then go backwards from it",
        .examples = "farm replay 3\n"
                    "farm replay 3 -- -ex 'watch -l node->next' -ex reverse-continue\n"
                    "farm replay 3 --listen\n"
                    "farm replay cluster-3.tar.gz",
        .run = replay);
