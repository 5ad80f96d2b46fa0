#include "controller/investigate/debug/failed_run.h"

#include "base/error.h"
#include "base/log.h"
#include "base/text.h"
#include "controller/stalls/replay.h"

enum {
    RUNS_WITHOUT_STALLS = 2
};

typedef struct {
    RunPlanner planner;
    const FailedRunSearch *search;
    ClusterId cluster;
    RunPlanner *inner;    /* NULL while it only makes the recipe's run. */
    Explorer *explorer;   /* For the runs that `inner` leaves plain. */
    GHashTable *explored; /* Their RunSpecs. */
    int plain_runs;
    FailedExactRun *found;
} Finder;

void failed_run_free(FailedExactRun *run)
{
    if (!run)
        return;
    run_spec_free(run->spec);
    steered_run_free(run->steered);
    run_report_free(run->report);
    g_free(run);
}

/* A failure that is common in plain runs may need only its seed, and a plan with no stalls. */
static void plan_run(RunPlanner *planner, RunSpec *spec)
{
    Finder *finder = (Finder *)planner;
    const ReproSource *source = finder->search->source;

    if (!finder->inner) {
        spec->seed = source->recipe->seed;
        spec->stalls = g_bytes_ref(source->recipe->plan);
        return;
    }
    finder->inner->plan(finder->inner, spec);
    if (!spec->stalls && finder->plain_runs++ < RUNS_WITHOUT_STALLS) {
        g_autoptr(StallPlan) plan = stall_plan_new();
        plan->header.date = stall_plan_random_date();
        spec->seed = source->failure->spec->seed;
        spec->stalls = stall_plan_encode(plan);
    } else if (!spec->stalls) {
        explorer_next(finder->explorer, spec);
        g_hash_table_add(finder->explored, spec);
    }
}

static FailedExactRun *keep_run(const RunSpec *spec, const RunReport *report, guint failure)
{
    g_autoptr(FailedExactRun) run = g_new(FailedExactRun, 1);

    *run = (FailedExactRun){run_spec_new(spec->job, spec->purpose, spec->seed, spec->timeout),
                            steered_run_new(spec, report->result.trace), run_report_ref(report),
                            ((RunFailure *)report->failures->pdata[failure])->evidence};
    if (!run->steered)
        return NULL;
    g_autoptr(StallPlan) plan = replay_plan(run->steered);
    run->spec->stalls = stall_plan_encode(plan);
    return g_steal_pointer(&run);
}

static bool observe_run(RunPlanner *planner, const RunSpec *spec, const RunCompletion *completion)
{
    Finder *finder = (Finder *)planner;
    const GArray *clusters = completion->report ? completion->clusters : NULL;

    for (guint i = 0; clusters && i < MIN(clusters->len, completion->report->failures->len); i++)
        if (!finder->found && g_array_index(clusters, ClusterId, i) == finder->cluster)
            finder->found = keep_run(spec, completion->report, i);
    if (finder->inner && g_hash_table_remove(finder->explored, spec))
        explorer_observe(finder->explorer, spec,
                         completion->report ? &completion->report->result : NULL, false);
    return !finder->inner || finder->inner->observe(finder->inner, spec, completion);
}

static bool check_target(const Target *target, GError **error)
{
    if (!target->job)
        return error_fail(error, "%s cannot be tested: %s", target->name, target->untested);
    return (target->features.stalls && target->job->engine == ENGINE_QEMU_USER) ||
           error_usage(error,
                       "%s can be replayed only under farm's own QEMU, with the qemu-user engine; "
                       "`farm debug` opens a core",
                       target->name);
}

static bool search_nearby(Farm *farm, Finder *finder, TrialSpec trials, Cancel *cancel,
                          GError **error)
{
    const FailedRunSearch *search = finder->search;

    log_notice("%s Searching near it for a steered run that fails in the same way.",
               search->source->recipe && search->source->recipe->plan
                   ? "The recipe's own run did not fail."
                   : "This failure came in a plain run, which cannot be replayed.");
    g_autoptr(Steering) steering =
        steering_for_cluster(farm, search->target, finder->cluster, 0, error);
    g_autoptr(Explorer) explorer = repro_source_explorer(search->source, search->target);
    g_autoptr(GHashTable) explored = g_hash_table_new(NULL, NULL);
    Tally tally = {0};

    finder->explorer = explorer;
    finder->explored = explored;
    finder->inner = steering_planner(steering);
    trials.runs = search->runs;
    trials.time = search->time;
    if (!steering || !trials_run(farm, &trials, &tally, cancel, error))
        return false;
    int64_t runs = tally.hits + tally.passes + tally.others;
    if (!finder->found)
        return error_set(error, ERROR_NOT_FOUND,
                         "cluster %" PRId64 " did not show in %" PRId64 " steered run%s; give "
                         "--runs or --for to try more, or open a core with `farm debug`",
                         finder->cluster, runs, text_plural(runs));
    log_notice("Found one within %" PRId64 " run%s. It is another failure of the same cluster.",
               runs, text_plural(runs));
    return true;
}

FailedExactRun *failed_run_find(Farm *farm, const FailedRunSearch *search, Cancel *cancel,
                                GError **error)
{
    const ReproSource *source = search->source;
    Finder finder = {{plan_run, observe_run, false}, search, .cluster = source->failure->cluster};
    TrialSpec trials = {.target = search->target,
                        .purpose = PURPOSE_REPRO,
                        .cluster = finder.cluster,
                        .planner = &finder.planner,
                        .runs = 1,
                        .enough_hits = 1};
    bool has_plan = source->recipe && source->recipe->plan;

    if (check_target(search->target, error) &&
        (!has_plan || trials_run(farm, &trials, &(Tally){0}, cancel, error)) &&
        (finder.found || search_nearby(farm, &finder, trials, cancel, error)))
        return finder.found;
    failed_run_free(finder.found);
    return NULL;
}

Timeline *failed_run_timeline(Farm *farm, const FailedExactRun *run, Cancel *cancel, GError **error)
{
    g_autofree char *scratch = g_strdup_printf("%s/replay-%08x", farm->scratch, g_random_int());
    return timeline_new(&(RecordedRun){run->spec, run->steered->trace, run->evidence}, scratch,
                        cancel, error);
}
