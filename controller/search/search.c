#include "controller/search/search.h"

#include <sys/stat.h>

#include "base/error.h"
#include "base/log.h"
#include "base/units.h"
#include "controller/app/background.h"
#include "controller/run/stall_settings.h"
#include "controller/search/build_feeder.h"

enum {
    /* With nothing ever tested, this many faults show that the host cannot do the job. */
    HOPELESS_FAULTS = 100
};
static const double hunt_stall_share = 15.0 / 16;

/* Notices that farm.toml has been saved. */
typedef struct {
    const char *path;
    struct timespec loaded;
    struct timespec seen;
} Watch;

typedef struct {
    Policy policy;
    Farm *farm;
    const SearchSpec *spec;
    Summary *summary;
    bool follow;
    CellQueue *queue;
    BuildFeeder *feeder;
    BackgroundTasks *tasks;
    Watch watch;
    int64_t adopting;
    Project *changed; /* The project to go on with, when the runs under way have ended. */
    GError *error;
} Search;

static struct timespec modified(const char *path)
{
    struct stat status = {0};
    return path && stat(path, &status) == 0 ? status.st_mtim : (struct timespec){0};
}

static bool same_time(struct timespec a, struct timespec b)
{
    return a.tv_sec == b.tv_sec && a.tv_nsec == b.tv_nsec;
}

static void refuse_change(const GError *error)
{
    log_notice("The changed farm.toml is refused, and the old one goes on: %s", error->message);
}

/* The new project, once the file has stood still between two looks: an editor may be half done. */
static Project *look_for_change(Watch *watch, const CellFilter *filter)
{
    struct timespec now = modified(watch->path);
    bool settled = same_time(now, watch->seen);
    watch->seen = now;
    if (!settled || same_time(now, watch->loaded))
        return NULL;
    watch->loaded = now;

    g_autoptr(GError) error = NULL;
    g_autoptr(Project) project = farm_load_project(watch->path, &error);
    g_autoptr(GArray) variants = project ? matrix_variants(project, filter, &error) : NULL;
    if (!variants) {
        refuse_change(error);
        return NULL;
    }
    log_notice("farm.toml has changed: it takes effect when the runs under way have ended");
    return g_steal_pointer(&project);
}

static PolicyStep judge(Search *search)
{
    const SearchSpec *spec = search->spec;
    const Summary *summary = search->summary;
    CellQueueState queue = cell_queue_state(search->queue);
    BuildFeederState feeder = build_feeder_state(search->feeder);

    if ((queue.error || feeder.error) && !search->error)
        search->error = g_error_copy(queue.error ? queue.error : feeder.error);
    if (search->error || (spec->time && clock_now() - summary->started >= spec->time) ||
        (spec->stop_at_failure && summary->failed))
        return POLICY_STOP;

    bool hopeless = summary->infra_errors >= HOPELESS_FAULTS &&
                    summary->infra_errors == summary->runs && feeder.complete && !queue.uncovered;
    bool nothing_left = feeder.complete && !queue.cells && !queue.turns && !search->follow;
    if (search->changed || hopeless || nothing_left || (spec->runs && summary->runs >= spec->runs))
        return POLICY_DONE;
    return POLICY_RUN;
}

static PolicyStep next(Policy *policy, const SlotRequest *slot, Order *order)
{
    Search *search = (Search *)policy;
    G_GNUC_UNUSED g_autoptr(GMutexLocker) lock = g_mutex_locker_new(cell_queue_lock(search->queue));
    PolicyStep step = judge(search);
    if (step != POLICY_RUN)
        return step;

    /* A number of runs is shared among all the cells, so those that are built first must wait. */
    int64_t runs = search->spec->runs;
    CellQueueLimits limits = {runs ? runs - search->summary->runs - search->adopting : INT64_MAX,
                              runs && !build_feeder_state(search->feeder).complete};
    return cell_queue_order(search->queue, slot, limits, order) ? POLICY_RUN : POLICY_WAIT;
}

static bool adopt(Policy *policy)
{
    Search *search = (Search *)policy;
    G_GNUC_UNUSED g_autoptr(GMutexLocker) lock = g_mutex_locker_new(cell_queue_lock(search->queue));
    int64_t taken =
        search->summary->runs + cell_queue_state(search->queue).turns + search->adopting;
    bool room = !search->spec->runs || taken < search->spec->runs;
    search->adopting += room;
    return room;
}

static PolicyStep finished(Policy *policy, const Order *order, const RunCompletion *completion)
{
    Search *search = (Search *)policy;
    G_GNUC_UNUSED g_autoptr(GMutexLocker) lock = g_mutex_locker_new(cell_queue_lock(search->queue));
    bool first =
        order->tag ? cell_queue_finish(search->queue, order, completion)
                   : completion->report && summary_add(search->summary, order->target, completion);
    search->adopting -= !order->tag;
    if (first && search->tasks)
        background_wake(search->tasks);
    return judge(search);
}

static void show_progress(Search *search)
{
    CellQueueState queue = cell_queue_state(search->queue);
    BuildFeederState feeder = build_feeder_state(search->feeder);
    g_autoptr(GString) more = g_string_new(feeder.building);

    if (!more->len && queue.uncovered && queue.cells > 1)
        g_string_printf(more, "%s of %s cells yet to run",
                        units_count((int64_t)queue.uncovered).text,
                        units_count((int64_t)queue.cells).text);
    else if (!more->len && !queue.cells && search->follow)
        g_string_assign(more, "waiting for a commit that can be tested");
    /* Until the first run, the line belongs to whatever is being made ready. */
    if (search->summary->runs || more->len || clock_now() - search->summary->started > 10 * MINUTE)
        summary_show_progress(search->summary, more->len ? more->str : NULL);
}

static PolicyStep tick(Policy *policy)
{
    Search *search = (Search *)policy;
    if (!search->changed)
        search->changed = look_for_change(&search->watch, &search->spec->filter);

    G_GNUC_UNUSED g_autoptr(GMutexLocker) lock = g_mutex_locker_new(cell_queue_lock(search->queue));
    show_progress(search);
    return judge(search);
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
    g_autoptr(Commit) tip = repo_resolve(repo, NULL, NULL);
    *local = !tip || !repo_contains(repo, tip->sha, (*commit)->sha);
    return true;
}

/* Searches with the farm's present project, on the commit that *PINNED names, which it pins. */
static bool search_project(Search *search, char **pinned, GError **error)
{
    Farm *farm = search->farm;
    const SearchSpec *spec = search->spec;
    g_autoptr(Commit) commit = NULL;
    BuildFeederSpec feeder = {&spec->filter, {.folder = spec->build_folder}, false};

    if (!spec->build_folder &&
        !find_revision(farm, *pinned, &commit, &feeder.revision.local, error))
        return false;
    feeder.revision.commit = commit;
    feeder.follow = search->follow = commit && !*pinned && !spec->runs && !spec->time;
    if (commit && !*pinned && !search->follow)
        *pinned = g_strdup(commit->sha);

    g_auto(ChaosSettings) chaos = {0};
    if (!chaos_settings_read(farm->project, &chaos, error))
        return false;
    double stall_share = spec->hunt ? hunt_stall_share : chaos.share;
    CellQueueOptions options = {spec->engine, farm_uses_chaos(farm) ? stall_share : 0, spec->hunt};
    g_autoptr(CellQueue) queue = search->queue =
        cell_queue_new(farm, &options, search->summary, farm->cancel);
    g_autoptr(BuildFeeder) supplier = search->feeder =
        build_feeder_start(farm, &feeder, queue, error);
    if (!supplier)
        return false;

    search->tasks = spec->hunt ? NULL : background_start(farm, TASKS_FOLLOW_UP);
    bool ran = loop_run(farm->loop, &search->policy, 1, farm->cancel, error);
    g_clear_pointer(&search->tasks, background_stop);
    if (ran && search->error) {
        g_propagate_error(error, g_steal_pointer(&search->error));
        return false;
    }
    g_clear_error(&search->error);
    return ran;
}

/* Goes on with the changed project. Some mistakes show only once it is tried, such as a branch that
 * does not exist, and then the search goes back to the one before. */
static bool search_changed(Search *search, char **pinned, GError **error)
{
    Farm *farm = search->farm;
    g_autoptr(Project) other = g_steal_pointer(&search->changed);
    g_autoptr(GError) cause = NULL;
    int64_t runs = search->summary->runs;

    if (farm_swap_project(farm, &other, &cause) && search_project(search, pinned, &cause))
        return true;
    if (cancel_is_set(farm->cancel) ||
        (search->summary->runs > runs && !error_is(cause, ERROR_USAGE))) {
        g_propagate_error(error, g_steal_pointer(&cause));
        return false;
    }
    refuse_change(cause);
    return farm_swap_project(farm, &other, error) && search_project(search, pinned, error);
}

bool search_run(Farm *farm, const SearchSpec *spec, Summary *summary, GError **error)
{
    g_autofree char *pinned = g_strdup(spec->revision);
    g_autofree char *path = g_strdup(farm->project->path);
    Search search = {.policy = {next, finished, tick, adopt},
                     .farm = farm,
                     .spec = spec,
                     .summary = summary,
                     .watch = {path, modified(path), modified(path)}};
    g_autoptr(GError) cause = NULL;

    for (bool sound = search_project(&search, &pinned, &cause); sound && search.changed;)
        sound = search_changed(&search, &pinned, &cause);
    g_clear_pointer(&search.changed, project_free);

    if (!cause || cancel_is_set(farm->cancel))
        return true;
    g_propagate_error(error, g_steal_pointer(&cause));
    return false;
}
