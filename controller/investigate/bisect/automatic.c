/* Unattended bisection. Clusters take turns, so that one that is hard to reproduce does not hold up
 * the rest. */
#include "controller/investigate/bisect/bisect.h"

#include "base/log.h"
#include "controller/store/trends.h"
#include "jobs/project/build_spec.h"

static const Micros turn = 30 * MINUTE;

/* Lets the search first show in which cell a new cluster comes most readily. */
static const Micros settling_time = 5 * SECOND;

/* Sets AGAIN if it was cut short by the end of its turn. */
static bool take_turn(Farm *farm, const json_t *item, bool *again, Cancel *cancel, GError **error)
{
    const BisectSettings *settings = &farm->project->build->bisect;
    ClusterId cluster = json_get_int(item, "cluster");
    const char *failing = json_get_text(item, "failing");
    BisectOptions options = {.range = {.bad = failing, .fix = failing != NULL},
                             .budget.time = MIN(turn, settings->budget),
                             .share = settings->share};
    g_autoptr(BisectionReport) report = NULL;
    if (!bisect_cluster(farm, cluster, &options, &report, cancel, error)) {
        g_prefix_error(error, "cannot bisect cluster %" G_GINT64_FORMAT ": ", cluster);
        return false;
    }
    if (report->finished)
        log_notice("Cluster %" G_GINT64_FORMAT " was %s", cluster, report->summary);
    else
        *again = true;
    return true;
}

/* [{"cluster"}] for culprits, then [{"cluster", "failing", "passing"}] for fixes. */
static json_t *find_work(Farm *farm, GError **error)
{
    Micros budget = farm->project->build->bisect.budget;
    g_autoptr(json_t) work = store_bisections_due(farm->store, budget, error);
    g_autoptr(json_t) stopped = work ? store_stopped_clusters(farm->store, error) : NULL;
    size_t index = 0;
    json_t *item = NULL;
    json_array_foreach (stopped, index, item)
        if (!store_fix_search_is_over(farm->store, json_get_int(item, "cluster"),
                                      json_get_text(item, "failing"), budget))
            json_array_append(work, item);
    return stopped ? g_steal_pointer(&work) : NULL;
}

bool bisect_task(Farm *farm, Cancel *cancel, GError **error)
{
    if (!farm->builder || !farm->project->build->bisect.automatic)
        return true;
    /* A cluster that cannot be bisected is no reason to leave the others. */
    bool failed = false;
    for (bool again = true; again && !cancel_is_set(cancel);) {
        again = false;
        g_autoptr(json_t) work = find_work(farm, failed ? NULL : error);
        if (!work)
            return false;
        cancel_sleep(cancel, json_array_size(work) ? settling_time : 0);
        for (size_t i = 0; i < json_array_size(work) && !cancel_is_set(cancel); i++)
            failed |=
                !take_turn(farm, json_array_get(work, i), &again, cancel, failed ? NULL : error);
    }
    return !failed;
}
