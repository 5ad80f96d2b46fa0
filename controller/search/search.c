#include "controller/search/search.h"

#include "base/error.h"
#include "base/units.h"
#include "controller/run/branch.h"
#include "controller/run/chaos_settings.h"
#include "controller/search/build_feeder.h"

enum {
    /* If this many runs are made and all are infra errors, the host cannot do the job. */
    MOST_INFRA_ERRORS = 100,
    /* A hunt has one program, and a user who is waiting. */
    MOST_HUNT_INFRA_ERRORS = 3,
};
static const double hunt_stall_share = 15.0 / 16;

struct Search {
    Policy policy;
    Farm *farm;
    const SearchSpec *spec;
    const SearchHooks *hooks;
    Commit *commit; /* The first to be tested; NULL if no commit is. */
    bool follow;
    CellQueue *queue;
    BuildFeeder *feeder;

    /* Guarded by the queue's lock. */
    Summary *summary;
    int64_t adopted;   /* Adopted runs that are not yet in the summary. */
    int broken_builds; /* Those that the hooks have been told of. */
    bool asked_to_end;
    GError *error;
};

static GMutexLocker *lock_queue(const Search *search)
{
    return g_mutex_locker_new(cell_queue_lock(search->queue));
}

static PolicyStep check_limits(Search *search)
{
    const SearchSpec *spec = search->spec;
    const Summary *summary = search->summary;
    CellQueueState queue = cell_queue_state(search->queue);
    BuildFeederState feeder = build_feeder_state(search->feeder);

    if (feeder.broken_builds > search->broken_builds) {
        search->broken_builds = feeder.broken_builds;
        search->hooks->found_cluster(search->hooks->data);
    }
    if ((queue.error || feeder.error) && !search->error)
        search->error = g_error_copy(queue.error ? queue.error : feeder.error);
    if (search->error || (spec->time && clock_now() - summary->started >= spec->time) ||
        (spec->stop_at_failure && summary->counts.failed))
        return POLICY_STOP;
    if (search->asked_to_end || (spec->runs && summary->counts.runs >= spec->runs))
        return POLICY_DONE;

    /* A night's run waits for a temporary fault to clear. Other runs end, since they might wait for
     * ever. */
    if (!feeder.complete || (queue.awaiting_retry && spec->time && !spec->hunt))
        return POLICY_RUN;
    int most_errors = !spec->hunt              ? MOST_INFRA_ERRORS
                      : summary->lacks_library ? 1
                                               : MOST_HUNT_INFRA_ERRORS;
    bool only_infra_errors = summary->counts.infra_errors - queue.setup_errors >= most_errors &&
                             summary->counts.infra_errors == summary->counts.runs &&
                             !queue.uncovered;
    /* A night in which nothing builds still has time to find the commit that is to blame. */
    bool nothing_left = !queue.cells && !queue.turns && !search->follow &&
                        !(feeder.broken_builds && spec->time &&
                          search->hooks->is_following_up(search->hooks->data));
    return only_infra_errors || nothing_left ? POLICY_DONE : POLICY_RUN;
}

static PolicyStep next(Policy *policy, const SlotRequest *slot, PlannedRun *run)
{
    Search *search = (Search *)policy;
    G_GNUC_UNUSED g_autoptr(GMutexLocker) lock = lock_queue(search);
    PolicyStep step = check_limits(search);
    if (step != POLICY_RUN)
        return step;

    /* With --runs, the cells that are built first must not use up the runs of the others. */
    int64_t runs = search->spec->runs;
    CellQueueLimits limits = {runs ? runs - search->summary->counts.runs - search->adopted
                                   : INT64_MAX,
                              runs && !build_feeder_state(search->feeder).complete};
    return cell_queue_next(search->queue, slot, limits, run) ? POLICY_RUN : POLICY_WAIT;
}

static bool adopt(Policy *policy)
{
    Search *search = (Search *)policy;
    G_GNUC_UNUSED g_autoptr(GMutexLocker) lock = lock_queue(search);
    int64_t taken =
        search->summary->counts.runs + cell_queue_state(search->queue).turns + search->adopted;
    bool room = !search->spec->runs || taken < search->spec->runs;
    search->adopted += room;
    return room;
}

static void plan(Policy *policy, const PlannedRun *run)
{
    cell_queue_plan(((Search *)policy)->queue, run);
}

static void observe(G_GNUC_UNUSED Policy *policy, const PlannedRun *run,
                    const RunCompletion *completion)
{
    if (run->policy_data)
        cell_queue_observe(run, completion);
}

static PolicyStep finished(Policy *policy, const PlannedRun *run, const RunCompletion *completion)
{
    Search *search = (Search *)policy;
    G_GNUC_UNUSED g_autoptr(GMutexLocker) lock = lock_queue(search);
    bool new_cluster = completion->report && summary_add(search->summary, run->target, completion);

    if (run->policy_data)
        cell_queue_finish(search->queue, run, completion, new_cluster);
    else
        search->adopted--;
    if (new_cluster)
        search->hooks->found_cluster(search->hooks->data);
    return check_limits(search);
}

static PolicyStep tick(Policy *policy)
{
    Search *search = (Search *)policy;
    G_GNUC_UNUSED g_autoptr(GMutexLocker) lock = lock_queue(search);
    summary_snapshot(search->summary);
    return check_limits(search);
}

/* What the search is waiting for, if anything; otherwise NULL. */
static char *describe_wait(const Search *search)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) lock = lock_queue(search);
    CellQueueState queue = cell_queue_state(search->queue);
    BuildFeederState feeder = build_feeder_state(search->feeder);

    if (feeder.building[0])
        return g_strdup(feeder.building);
    if (queue.uncovered && queue.cells > 1)
        return g_strdup_printf("%s of %s cells yet to run",
                               units_count((int64_t)queue.uncovered).text,
                               units_count((int64_t)queue.cells).text);
    if (!queue.cells && queue.awaiting_retry)
        return g_strdup("waiting to try again");
    return !queue.cells && search->follow ? g_strdup("waiting for a commit that can be tested")
                                          : NULL;
}

static bool is_running(const Search *search)
{
    G_GNUC_UNUSED g_autoptr(GMutexLocker) lock = lock_queue(search);
    return cell_queue_state(search->queue).turns > 0;
}

static void stored(Policy *policy)
{
    Search *search = (Search *)policy;
    Summary *summary = search->summary;
    g_autofree char *wait = describe_wait(search);

    /* Before the first run, the progress line is left to whatever is making an image or a QEMU. */
    if (summary->snapshot.counts.runs || wait || is_running(search) ||
        clock_now() - summary->started > 10 * MINUTE)
        summary_show_progress(summary, wait);
    cell_queue_maintain(search->queue);
    if (search->hooks->should_end(search->hooks->data)) {
        G_GNUC_UNUSED g_autoptr(GMutexLocker) lock = lock_queue(search);
        search->asked_to_end = true;
    }
}

/* A revision that the branch does not contain is kept out of the branch's rates. */
static bool find_revision(Farm *farm, const char *name, Commit **commit, bool *local,
                          GError **error)
{
    if (!farm->builder)
        return !name || error_usage(error, "--rev needs a repo and a [build] in farm.toml");

    Repo *repo = builder_repo(farm->builder);
    if (!builder_fetch(farm->builder, farm->cancel, error) ||
        !(*commit = repo_resolve(repo, name, error)))
        return false;
    return branch_locate(farm->store, repo, *commit, local, error);
}

Search *search_new(Farm *farm, const SearchSpec *spec, Summary *summary, GError **error)
{
    g_autoptr(Search) search = g_new(Search, 1);
    BuildFeederSpec feeder = {&spec->filter, {.folder = spec->build_folder}, false, summary};
    g_auto(ChaosSettings) chaos = {0};

    *search = (Search){.policy = {.next = next,
                                  .finished = finished,
                                  .tick = tick,
                                  .adopt = adopt,
                                  .plan = plan,
                                  .observe = observe,
                                  .stored = stored},
                       .farm = farm,
                       .spec = spec,
                       .summary = summary};
    if ((!spec->build_folder &&
         !find_revision(farm, spec->revision, &search->commit, &feeder.revision.local, error)) ||
        !chaos_settings_read(farm->project, &chaos, error))
        return NULL;
    feeder.revision.commit = search->commit;
    feeder.follow = search->follow =
        search->commit && !spec->revision && !spec->runs && !spec->time;

    double stall_share = spec->hunt ? hunt_stall_share : chaos.share;
    CellQueueOptions options = {spec->engine, farm_uses_chaos(farm) ? stall_share : 0, spec->hunt};
    search->queue = cell_queue_new(farm, &options, summary, farm->cancel);
    search->feeder = build_feeder_start(farm, &feeder, search->queue, error);
    return search->feeder ? g_steal_pointer(&search) : NULL;
}

void search_free(Search *search)
{
    g_clear_pointer(&search->feeder, build_feeder_stop);
    g_clear_pointer(&search->queue, cell_queue_free);
    g_clear_pointer(&search->commit, commit_free);
    g_clear_error(&search->error);
    g_free(search);
}

const char *search_pinned_commit(const Search *search)
{
    return search->commit && !search->follow ? search->commit->sha : NULL;
}

bool search_run(Search *search, const SearchHooks *hooks, GError **error)
{
    search->hooks = hooks;
    if (!loop_run(search->farm->loop, &search->policy, 1, search->farm->cancel, error))
        return false;
    if (!search->error)
        return true;
    g_propagate_error(error, g_steal_pointer(&search->error));
    return false;
}
