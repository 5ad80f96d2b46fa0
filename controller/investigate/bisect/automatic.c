/* Unattended bisection. Clusters take turns, so that one that is hard to reproduce does not hold up
 * the rest. */
#include "controller/investigate/bisect/bisect.h"

#include "base/list.h"
#include "base/log.h"
#include "controller/store/trends.h"
#include "jobs/project/build_spec.h"

static const Micros turn_length = 30 * MINUTE;

/* The wait before a round of turns. It lets the search find the cell in which a new cluster fails
 * most often. */
static const Micros settling_time = 5 * SECOND;

/* A bisection that is waiting for its turn. */
typedef struct {
    ClusterId cluster;
    char *failing; /* In a search for the fix, the last commit that failed. Otherwise NULL. */
} DueBisection;
DECLARE_STRUCT_TYPE(DueBisection, due_bisection)
STRUCT_TYPE(DueBisection, due_bisection, FIELD(DueBisection, cluster),
            FIELD(DueBisection, failing));

/* Sets AGAIN if it was cut short by the end of its turn. */
static bool take_turn(Farm *farm, const DueBisection *due, bool *again, Cancel *cancel,
                      GError **error)
{
    const BisectSettings *settings = &farm->project->build->bisect;
    ClusterId cluster = due->cluster;
    BisectOptions options = {.range = {.bad = due->failing, .fix = due->failing != NULL},
                             .budget.time = MIN(turn_length, settings->budget),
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

static void add_due(GPtrArray *work, ClusterId cluster, const char *failing)
{
    DueBisection *due = struct_list_add(&due_bisection_type, work);
    *due = (DueBisection){cluster, g_strdup(failing)};
}

/* DueBisections: the searches for culprits, and then those for fixes. */
static GPtrArray *find_work(Farm *farm, GError **error)
{
    Micros budget = farm->project->build->bisect.budget;
    g_autoptr(GArray) open = store_bisections_due(farm->store, budget, error);
    g_autoptr(GPtrArray) stopped = open ? store_stopped_clusters(farm->store, error) : NULL;
    if (!stopped)
        return NULL;
    GPtrArray *work = struct_list_new(&due_bisection_type);
    for (unsigned i = 0; i < open->len; i++)
        add_due(work, g_array_index(open, ClusterId, i), NULL);
    each_in (const StoppedCluster, item, stopped)
        if (!store_fix_search_is_over(farm->store, item->cluster, item->failing, budget))
            add_due(work, item->cluster, item->failing);
    return work;
}

bool bisect_task(Farm *farm, Cancel *cancel, GError **error)
{
    if (!farm->builder || !farm->project->build->bisect.automatic)
        return true;
    /* A cluster that cannot be bisected is no reason to leave the others. */
    bool failed = false;
    for (bool again = true; again && !cancel_is_set(cancel);) {
        again = false;
        g_autoptr(GPtrArray) work = find_work(farm, failed ? NULL : error);
        if (!work)
            return false;
        cancel_sleep(cancel, work->len ? settling_time : 0);
        for (size_t i = 0; i < work->len && !cancel_is_set(cancel); i++)
            failed |= !take_turn(farm, work->pdata[i], &again, cancel, failed ? NULL : error);
    }
    return !failed;
}
