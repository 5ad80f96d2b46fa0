#include "controller/investigate/debug/failed_run_search.h"

#include "base/error.h"
#include "base/text.h"
#include "controller/investigate/steering.h"

typedef struct {
    RunPlanner planner;
    ClusterId cluster;
    RunPlanner *steering;
    Explorer *explorer;   /* For the runs that the steering leaves plain. */
    GHashTable *explored; /* Their RunSpecs. */
    FailedExactRun *found;
} Finder;

static void plan_run(RunPlanner *planner, RunSpec *spec)
{
    Finder *finder = (Finder *)planner;

    finder->steering->plan(finder->steering, spec);
    if (spec->stalls)
        return;
    explorer_next(finder->explorer, spec);
    g_hash_table_add(finder->explored, spec);
}

static bool observe_run(RunPlanner *planner, const RunSpec *spec, const RunCompletion *completion)
{
    Finder *finder = (Finder *)planner;
    const RunReport *report = completion->report;
    const GArray *clusters = report ? completion->clusters : NULL;

    for (guint i = 0; clusters && i < MIN(clusters->len, report->failures->len); i++)
        if (!finder->found && g_array_index(clusters, ClusterId, i) == finder->cluster)
            finder->found = failed_run_new(spec, report, i);
    if (g_hash_table_remove(finder->explored, spec))
        explorer_observe(finder->explorer, spec, report ? &report->result : NULL, false);
    return finder->steering->observe(finder->steering, spec, completion);
}

static bool check_target(const Target *target, GError **error)
{
    if (!target->job)
        return error_fail(error, "%s cannot be tested: %s", target->name, target->untested);
    return target->features.stalls ||
           error_usage(error,
                       "%s can be replayed only under farm's own QEMU, with the qemu-user engine; "
                       "`farm debug` opens a core",
                       target->name);
}

FailedExactRun *failed_run_search(Farm *farm, const FailedRunSearch *search, GError **error)
{
    ClusterId cluster = search->source->failure->cluster;
    g_autoptr(Steering) steering =
        check_target(search->target, error)
            ? steering_new(farm, search->target, search->source, NULL, 0, error)
            : NULL;
    if (!steering)
        return NULL;

    g_autoptr(Explorer) explorer = repro_source_explorer(search->source, search->target);
    g_autoptr(GHashTable) explored = g_hash_table_new(NULL, NULL);
    Finder finder = {{plan_run, observe_run, false},
                     cluster,
                     steering_planner(steering),
                     explorer,
                     explored,
                     NULL};
    TrialSpec trials = {search->target,      PURPOSE_REPRO, cluster,
                        &finder.planner,     search->runs,  .enough_hits = 1,
                        .time = search->time};
    Tally tally = {0};
    bool ran = trials_run(farm, &trials, &tally, farm->cancel, error);
    int64_t runs = tally_runs(&tally);

    if (!ran)
        g_clear_pointer(&finder.found, failed_run_free);
    else if (!finder.found)
        error_format(error, ERROR_NOT_FOUND,
                     "cluster %" PRId64 " did not show in %" PRId64
                     " steered run%s; give --runs or "
                     "--for to try more, or open a core with `farm debug`",
                     cluster, runs, text_plural(runs));
    return finder.found;
}
