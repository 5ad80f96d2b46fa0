#include "controller/investigate/bisect/cluster_prober.h"

#include "base/list.h"
#include "base/log.h"
#include "base/process.h"
#include "controller/investigate/bisect/rewording.h"
#include "controller/investigate/steering.h"
#include "controller/run/build_failure.h"
#include "controller/store/recipes.h"
#include "jobs/build/cache.h"
#include "jobs/project/build_spec.h"

/* Guesses, in seconds, until there are measurements. */
static const double build_guess = 600;
static const double fetch_guess = 1;

enum {
    MOST_BUILD_VOTES = 20,
};

typedef enum {
    AVAILABILITY_UNKNOWN,
    AVAILABILITY_CACHED,
    AVAILABILITY_MUST_BUILD, /* It is not cached, and cannot be fetched. */
} BuildAvailability;

/* A ProbeTarget that is ready to run. */
typedef struct {
    Target *target;
    Steering *steering;
    char *sha;
    ClusterId cluster; /* What the failure is filed under on this commit. */
    bool build_failed; /* With the very error that is being bisected. */
} PreparedCommit;

typedef struct {
    Prober prober;
    ClusterProberSpec spec;
    const BuildSpec *build_spec;
    BuildAvailability *availability; /* For each point. */
    GHashTable *prepared_by_name;
    PreparedCommit *current;
    char *series;
    RunningMean build_time, run_time, fetch_time;
    RunningMean fetch_success; /* Each fetch counts as 1 second if it found a build, or else 0. */
    Micros next_build_time;
} ClusterProber;

static void prepared_commit_free(void *data)
{
    PreparedCommit *ready = data;
    g_clear_pointer(&ready->steering, steering_free);
    target_unref(ready->target);
    g_free(ready->sha);
    g_free(ready);
}

static void estimate_costs(Prober *base, BisectGraph *graph)
{
    const ClusterProber *prober = (ClusterProber *)base;
    double build = running_mean_or(&prober->build_time, build_guess);
    double unknown = build;
    if (prober->build_spec->fetch) {
        double chance = (prober->fetch_success.sum + 1) / (prober->fetch_success.count + 2);
        unknown = MIN(running_mean_or(&prober->fetch_time, fetch_guess) / chance, build);
    }
    for (int i = 0; i < graph->count; i++)
        graph->points[i].cost = prober->availability[i] == AVAILABILITY_CACHED       ? 0
                                : prober->availability[i] == AVAILABILITY_MUST_BUILD ? build
                                                                                     : unknown;
    graph->run_cost = running_mean_or(&prober->run_time, 1);
    graph->min_runs = MAX(loop_width(prober->spec.farm->loop) * (prober->spec.share ?: 1), 1);
}

static GStrv revisions_of(const ClusterProber *prober, const ProbeTarget *probe)
{
    GStrv revisions = g_new0(char *, 1);
    for (unsigned i = 1; i < prober->build_spec->sources->len; i++) {
        const RepoSpec *source = prober->build_spec->sources->pdata[i];
        revisions = g_environ_setenv(revisions, source->name, probe->commits[i], TRUE);
    }
    return revisions;
}

/* A build takes the whole machine, so a bisection that has only a share of it waits between builds.
 * With a share of 0.25, a build of 10 minutes is followed by 30 with none. */
static Build *get_build(ClusterProber *prober, const ProbeTarget *probe, bool fetch_only,
                        Cancel *cancel, GError **error)
{
    const ClusterProberSpec *spec = &prober->spec;
    g_auto(GStrv) revisions = revisions_of(prober, probe);
    BuildRequest request = {probe->commits[0], spec->variant, (const char *const *)revisions,
                            stored_failure_is_build(spec->failure) ? NULL : spec->tests_at,
                            fetch_only ? EFFORT_FETCH : EFFORT_BUILD};
    if (!fetch_only && prober->next_build_time > clock_now() &&
        !cancel_sleep(cancel, prober->next_build_time - clock_now())) {
        error_cancelled(error);
        return NULL;
    }
    Micros started = clock_now();
    Build *build = builder_request(spec->farm->builder, &request, cancel, error);
    Micros took = clock_now() - started;
    if (fetch_only) {
        running_mean_add(&prober->fetch_time, took, 1);
        running_mean_add(&prober->fetch_success, build ? SECOND : 0, 1);
    }
    if (build && build->folder && !build->prebuilt && (!build->cached || !prober->build_time.count))
        running_mean_add(&prober->build_time, build->cached ? build->time : took, 1);
    if (build && !build->cached && spec->share)
        prober->next_build_time = clock_now() + (Micros)(took * (1 / spec->share - 1));
    return build;
}

/* Takes BUILD. */
static PreparedCommit *prepared_commit_new(ClusterProber *prober, const ProbeTarget *probe,
                                           Build *build, Cancel *cancel, GError **error)
{
    Farm *farm = prober->spec.farm;
    const StoredFailure *failure = prober->spec.failure;
    g_autoptr(Commit) commit = repo_resolve(builder_repo(farm->builder), probe->commits[0], error);
    if (!commit) {
        build_free(build);
        return NULL;
    }
    g_autoptr(Product) product = product_new(farm, &(Revision){.commit = commit, .local = true},
                                             prober->spec.variant, build, error);
    g_autoptr(Target) target =
        product ? target_on_product(farm, failure, product, cancel, error) : NULL;
    Steering *steering = NULL;
    if (!target || (target->job &&
                    !(steering = steering_for_cluster(farm, target, failure->cluster, 0, error))))
        return NULL;
    PreparedCommit *ready = g_new(PreparedCommit, 1);
    *ready = (PreparedCommit){g_steal_pointer(&target), steering, g_strdup(commit->sha),
                              failure->cluster, false};
    g_hash_table_insert(prober->prepared_by_name, g_strdup(probe->name), ready);
    return ready;
}

static bool prepare(Prober *base, const ProbeTarget *probe, PrepareResult *prepared, Cancel *cancel,
                    GError **error)
{
    ClusterProber *prober = (ClusterProber *)base;
    if ((prober->current = g_hash_table_lookup(prober->prepared_by_name, probe->name)))
        return true;

    BuildAvailability revert = AVAILABILITY_MUST_BUILD;
    BuildAvailability *availability =
        probe->point < 0 ? &revert : &prober->availability[probe->point];
    bool fetch_only = *availability == AVAILABILITY_UNKNOWN && prober->build_spec->fetch;
    g_autoptr(GError) cause = NULL;
    Build *build = get_build(prober, probe, fetch_only, cancel, &cause);
    if (!build && !error_is(cause, ERROR_NOT_FOUND)) {
        g_propagate_error(error, g_steal_pointer(&cause));
        return false;
    }
    *availability = build ? AVAILABILITY_CACHED : AVAILABILITY_MUST_BUILD;
    if (!build) {
        prepared->cost_rose = fetch_only;
        prepared->problem = fetch_only ? NULL : g_strdup(cause->message);
        return true;
    }
    prepared->built = !build->cached && !build->prebuilt;
    g_autofree char *build_problem = g_strdup(build->problem);
    bool of_build = stored_failure_is_build(prober->spec.failure);
    bool recurs = of_build && build_failure_recurs(prober->spec.failure, build);
    if (!(prober->current = prepared_commit_new(prober, probe, build, cancel, error)))
        return false;
    prober->current->build_failed = recurs;
    /* When a build failure is bisected, no test runs. A commit with another error is skipped, since
     * that error may hide ours. */
    const char *untested = of_build ? NULL : prober->current->target->untested;
    prepared->problem = recurs ? NULL : g_strdup(build_problem ?: untested);
    return true;
}

/* Counts as hits the runs since SINCE that showed the same bug under another message or function
 * name. */
static bool count_rewordings(ClusterProber *prober, Micros since, Tally *tally, GError **error)
{
    PreparedCommit *ready = prober->current;
    Rewording found = {0};
    if (!rewording_find(prober->spec.farm, prober->spec.failure, ready->target, ready->sha, since,
                        &found, error))
        return false;
    if (!found.cluster)
        return true;
    ready->cluster = found.cluster;
    tally->hits = MIN(found.runs, tally->others);
    tally->others -= tally->hits;
    if (!prober->spec.share)
        log_notice("On %.12s the failure is worded as cluster %" G_GINT64_FORMAT, ready->sha,
                   ready->cluster);
    return true;
}

/* When a build failure is bisected, the one build's result counts for every run that is asked
 * for. */
static void count_build(ClusterProber *prober, const TrialSpec *limits, Tally *tally)
{
    int64_t runs = MIN(limits->runs, MOST_BUILD_VOTES);
    if (!prober->current->build_failed)
        tally->passes += runs;
    else
        tally->hits += MIN(runs, limits->enough_hits ?: runs);
    running_mean_add(&prober->run_time, MILLISECOND, runs);
}

static bool run(Prober *base, const TrialSpec *limits, Tally *tally, Cancel *cancel, GError **error)
{
    ClusterProber *prober = (ClusterProber *)base;
    const PreparedCommit *ready = prober->current;
    if (stored_failure_is_build(prober->spec.failure)) {
        count_build(prober, limits, tally);
        return true;
    }
    double share = prober->spec.share;
    TrialSpec spec = *limits;
    spec.target = ready->target;
    spec.planner = steering_planner(ready->steering);
    spec.cluster = ready->cluster;
    spec.purpose = PURPOSE_BISECT;
    spec.share = share / (1 - share);

    Micros since = clock_wall();
    Micros started = clock_now();
    if (!trials_run(prober->spec.farm, &spec, tally, cancel, error) ||
        (tally->others && !tally->hits && ready->cluster == prober->spec.failure->cluster &&
         !count_rewordings(prober, since, tally, error)))
        return false;
    if (tally->hits + tally->passes)
        running_mean_add(&prober->run_time, (Micros)((clock_now() - started) * (share ?: 1)),
                         tally->hits + tally->passes);
    return true;
}

/* Runs are of one series as long as the stall recipe and farm.toml stay the same. */
static const char *series(Prober *base)
{
    ClusterProber *prober = (ClusterProber *)base;
    Farm *farm = prober->spec.farm;
    g_autoptr(json_t) document = toml_to_json(farm->project->document);
    g_autofree char *settings = json_to_text(document);
    g_autoptr(Recipe) recipe = NULL;
    if (farm_uses_chaos(farm))
        store_recipe(farm->store, prober->spec.failure->cluster, &recipe, NULL);
    Hash plan = recipe && recipe->plan ? hash_bytes(g_bytes_get_data(recipe->plan, NULL),
                                                    g_bytes_get_size(recipe->plan))
                                       : (Hash){0};
    Hash hash = hash_strings(STRINGS(settings, plan.hex, farm_uses_chaos(farm) ? "chaos" : ""));
    if (g_strcmp0(hash.hex, prober->series) != 0) {
        g_free(prober->series);
        prober->series = g_strdup(hash.hex);
        g_hash_table_remove_all(prober->prepared_by_name);
    }
    return prober->series;
}

/* Marks the points whose builds, or failures to build, the cache already holds. */
static void mark_cached_builds(ClusterProber *prober)
{
    const ClusterProberSpec *spec = &prober->spec;
    g_autoptr(GPtrArray) builds = build_cache_list(spec->farm->state);
    each_in (const CachedBuild, build, builds) {
        const BuildRecord *record = build->record;
        int point = build_record_is_for(record, spec->variant)
                        ? commit_range_find(spec->commit_range, record->commit)
                        : -1;
        if (point < 0)
            continue;
        bool complete = record->kind != BUILD_KIND_STEP || prober->build_spec->steps->len == 1 ||
                        record->problem;
        if (complete && !(record->problem && record->kind == BUILD_KIND_FETCHED))
            prober->availability[point] = AVAILABILITY_CACHED;
    }
}

Prober *cluster_prober_new(const ClusterProberSpec *spec)
{
    ClusterProber *prober = g_new(ClusterProber, 1);
    *prober = (ClusterProber){
        .prober = {estimate_costs, prepare, run, series, STEERING_MOST_INCONCLUSIVE},
        .spec = *spec,
        .build_spec = spec->farm->project->build,
        .availability = g_new0(BuildAvailability, commit_range_graph(spec->commit_range)->count),
        .prepared_by_name =
            g_hash_table_new_full(g_str_hash, g_str_equal, g_free, prepared_commit_free)};
    mark_cached_builds(prober);
    return &prober->prober;
}

void cluster_prober_free(Prober *base)
{
    ClusterProber *prober = (ClusterProber *)base;
    g_hash_table_unref(prober->prepared_by_name);
    g_free(prober->availability);
    g_free(prober->series);
    g_free(prober);
}
