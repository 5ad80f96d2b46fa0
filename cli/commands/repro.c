#include "base/error.h"
#include "base/log.h"
#include "base/units.h"
#include "cli/replaying.h"
#include "cli/revision_options.h"
#include "cli/summary.h"
#include "controller/investigate/kept_program.h"
#include "controller/investigate/steering.h"
#include "controller/store/clusters.h"

enum {
    DEFAULT_RUNS = 10
};

static ExitStatus run_trials(Cli *cli, Farm *farm, TrialSpec *spec, GError **error)
{
    g_autoptr(Summary) summary = summary_new(farm);
    g_autoptr(GError) trouble = NULL;
    Tally tally = {0};

    spec->summary = summary;
    if (!trials_run(farm, spec, &tally, farm->cancel, &trouble) &&
        !error_is(trouble, ERROR_CANCELLED)) {
        g_propagate_error(error, g_steal_pointer(&trouble));
        return EXIT_TROUBLE;
    }
    summary_end(summary);
    if (!tally.hits && summary->counts.failed)
        log_notice("Cluster %s did not come: the runs failed only in other ways.",
                   units_id(spec->cluster).text);
    return cli_summary(cli, summary, error);
}

static ExitStatus run_under_gdb(Cli *cli, Farm *farm, const FailedRunSearch *search,
                                const char *const *extra, GError **error)
{
    g_autoptr(GError) cause = NULL;

    if (cli_replay_cluster(cli, &(ReplayRequest){.extra = extra}, farm, search, NULL, &cause))
        return EXIT_TEST_FAILED;
    if (error_is(cause, ERROR_NOT_FOUND)) {
        log_notice("Nothing to debug: %s", cause->message);
        return EXIT_DONE;
    }
    g_propagate_error(error, g_steal_pointer(&cause));
    return EXIT_TROUBLE;
}

static ExitStatus repro(Cli *cli, GError **error)
{
    g_auto(RevisionOptions) what = {0};
    g_autofree char *time = NULL;
    g_autofree char *arch_text = NULL;
    Arch arch = ARCH_COUNT;
    gboolean gdb = FALSE;
    TrialSpec spec = {.purpose = PURPOSE_REPRO, .runs = G_MININT64};
    const GOptionEntry options[] = {
        {"runs", 0, 0, G_OPTION_ARG_INT64, &spec.runs, "Run it this often (default 10)", "N"},
        {"for", 0, 0, G_OPTION_ARG_FILENAME, &time, "Run it for this long", "TIME"},
        {"arch", 0, 0, G_OPTION_ARG_FILENAME, &arch_text, "Run it on this architecture", "ARCH"},
        {"gdb", 0, 0, G_OPTION_ARG_NONE, &gdb, "Replay the first run that fails under gdb", NULL},
        REVISION_OPTION_ENTRIES(what),
        {0},
    };
    cli_accept_run_options(cli);
    if (!cli_parse(cli, options, 1, CLI_ANY, error) ||
        !cli_time("--for", time, &spec.time, error) ||
        (arch_text && !arch_parse(arch_text, &arch, error)))
        return EXIT_USAGE;
    const char *const *extra = (const char *const *)cli_arguments(cli) + 1;
    if (*extra && !(gdb && cli_dashes_at(cli) == 1))
        return error_usage(error,
                           "repro takes one cluster; with --gdb, arguments for gdb go after --");
    if (spec.runs == G_MININT64)
        spec.runs = time ? G_MAXINT64 : DEFAULT_RUNS;
    if (spec.runs < 1)
        return error_usage(error, "--runs must be at least 1");

    const Revision *revision = NULL;
    g_autoptr(Farm) farm = cli_farm(cli, NULL, error);
    if (!farm || !store_cluster_find(farm->store, cli_arguments(cli)[0], &spec.cluster, error) ||
        !revision_options_resolve(&what, farm, false, &revision, error))
        return EXIT_TROUBLE;
    g_autoptr(ReproSource) source = repro_source_load(farm, spec.cluster, error);
    g_autoptr(Target) target =
        source ? target_on_arch(farm, source->failure, revision,
                                arch_text ? arch : source->failure->arch, farm->cancel, error)
               : NULL;
    if (target && gdb)
        return run_under_gdb(cli, farm, &(FailedRunSearch){target, source, spec.runs, spec.time},
                             extra, error);
    g_autoptr(Steering) steering =
        target ? steering_for_cluster(farm, target, spec.cluster,
                                      spec.time ? clock_now() + spec.time : 0, error)
               : NULL;
    Hash kept = {0};
    if (!steering || (!revision && !kept_program_find(farm, source->failure, &kept, error)))
        return EXIT_TROUBLE;
    if (*kept.hex)
        log_notice("The program has changed since it failed, and this runs the new one. Passes do "
                   "not prove a fix: `farm verify %s` does.",
                   units_id(spec.cluster).text);
    spec.target = target;
    spec.planner = steering_planner(steering);
    return run_trials(cli, farm, &spec, error);
}

COMMAND(repro, .name = "repro", .group = GROUP_INVESTIGATE,
        .arguments = "CLUSTER [-- GDB-ARGUMENTS...]",
        .summary = "Make a cluster's failure happen again, by its best known recipe",
        .examples = "farm repro 3\n"
                    "farm repro 3 --runs 100 --rev v2.1\n"
                    "farm repro 3 --gdb",
        .run = repro);
