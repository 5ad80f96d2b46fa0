#include "controller/investigate/bisect/cluster_prober.h"

#include "base/list.h"
#include "base/log.h"
#include "base/process.h"
#include "controller/investigate/bisect/rewording.h"
#include "controller/investigate/steering.h"
#include "controller/store/recipes.h"
#include "jobs/build/cache.h"
#include "jobs/project/build_spec.h"

/* Guesses, in seconds, until there are measurements. */
static const double build_guess = 600;
static const double fetch_guess = 1;

enum {
    MOST_SILENT = 40
};

typedef enum {
    SUPPLY_UNKNOWN,
    SUPPLY_AT_HAND,
    SUPPLY_BUILD, /* The fetch command has none. */
} Supply;

/* A subject that has been prepared. */
typedef struct {
    Target *target;
    Steering *steering;
    char *sha;
    ClusterId cluster; /* What the failure is filed under on this commit. */
} Bench;

typedef struct {
    Prober prober;
    ClusterProberSpec spec;
    const BuildSpec *recipe;
    Supply *supply; /* For each point. */
    GHashTable *benches;
    Bench *current;
    char *series;
    Mean build, run, fetch, found;
    Micros rest_until;
} ClusterProber;

static void bench_free(void *data)
{
    Bench *bench = data;
    g_clear_pointer(&bench->steering, steering_free);
    target_unref(bench->target);
    g_free(bench->sha);
    g_free(bench);
}

static void price(Prober *base, BisectGraph *graph)
{
    const ClusterProber *prober = (ClusterProber *)base;
    double build = mean_or(&prober->build, build_guess);
    double unknown = build;
    if (prober->recipe->fetch) {
        double chance = (prober->found.sum + 1) / (prober->found.count + 2);
        unknown = MIN(mean_or(&prober->fetch, fetch_guess) / chance, build);
    }
    for (int i = 0; i < graph->count; i++)
        graph->points[i].cost = prober->supply[i] == SUPPLY_AT_HAND ? 0
                                : prober->supply[i] == SUPPLY_BUILD ? build
                                                                    : unknown;
    graph->run_cost = mean_or(&prober->run, 1);
    graph->least_runs = MAX(loop_width(prober->spec.farm->loop) * (prober->spec.share ?: 1), 1);
}

static GStrv revisions_of(const ClusterProber *prober, const Subject *subject)
{
    GStrv revisions = g_new0(char *, 1);
    for (unsigned i = 1; i < prober->recipe->sources->len; i++) {
        const RepoSpec *source = prober->recipe->sources->pdata[i];
        revisions = g_environ_setenv(revisions, source->name, subject->commits[i], TRUE);
    }
    return revisions;
}

/* A build takes the whole machine, so a bisection with a share rests in proportion after each. */
static Build *obtain(ClusterProber *prober, const Subject *subject, bool fetch_only, Cancel *cancel,
                     GError **error)
{
    const ClusterProberSpec *spec = &prober->spec;
    g_auto(GStrv) revisions = revisions_of(prober, subject);
    BuildRequest request = {subject->commits[0], spec->variant, (const char *const *)revisions,
                            spec->tests_at, fetch_only ? EFFORT_FETCH : EFFORT_BUILD};
    if (!fetch_only && prober->rest_until > clock_now() &&
        !cancel_sleep(cancel, prober->rest_until - clock_now())) {
        error_cancelled(error);
        return NULL;
    }
    Micros started = clock_now();
    Build *build = builder_request(spec->farm->builder, &request, cancel, error);
    Micros took = clock_now() - started;
    if (fetch_only) {
        mean_add(&prober->fetch, took, 1);
        mean_add(&prober->found, build ? SECOND : 0, 1);
    }
    if (build && build->folder && !build->prebuilt && (!build->cached || !prober->build.count))
        mean_add(&prober->build, build->cached ? build->time : took, 1);
    if (build && !build->cached && spec->share)
        prober->rest_until = clock_now() + (Micros)(took * (1 / spec->share - 1));
    return build;
}

/* Takes BUILD. */
static Bench *bench_new(ClusterProber *prober, const Subject *subject, Build *build, Cancel *cancel,
                        GError **error)
{
    Farm *farm = prober->spec.farm;
    const StoredFailure *failure = prober->spec.failure;
    g_autoptr(Commit) commit =
        repo_resolve(builder_repo(farm->builder), subject->commits[0], error);
    if (!commit) {
        build_free(build);
        return NULL;
    }
    g_autoptr(Product) product = product_new(farm, &(Revision){.commit = commit, .local = true},
                                             prober->spec.variant, build, error);
    g_autoptr(Target) target =
        product ? target_on_product(farm, failure, product, cancel, error) : NULL;
    Steering *steering = NULL;
    if (!target ||
        (target->job && !(steering = steering_for_cluster(farm, target, failure->cluster, error))))
        return NULL;
    Bench *bench = g_new(Bench, 1);
    *bench = (Bench){g_steal_pointer(&target), steering, g_strdup(commit->sha), failure->cluster};
    g_hash_table_insert(prober->benches, g_strdup(subject->name), bench);
    return bench;
}

static bool prepare(Prober *base, const Subject *subject, Readiness *readiness, Cancel *cancel,
                    GError **error)
{
    ClusterProber *prober = (ClusterProber *)base;
    if ((prober->current = g_hash_table_lookup(prober->benches, subject->name)))
        return true;

    Supply revert = SUPPLY_BUILD;
    Supply *supply = subject->point < 0 ? &revert : &prober->supply[subject->point];
    bool fetch_only = *supply == SUPPLY_UNKNOWN && prober->recipe->fetch;
    g_autoptr(GError) cause = NULL;
    Build *build = obtain(prober, subject, fetch_only, cancel, &cause);
    if (!build && !error_is(cause, ERROR_NOT_FOUND)) {
        g_propagate_error(error, g_steal_pointer(&cause));
        return false;
    }
    *supply = build ? SUPPLY_AT_HAND : SUPPLY_BUILD;
    if (!build) {
        readiness->dearer = fetch_only;
        readiness->problem = fetch_only ? NULL : g_strdup(cause->message);
        return true;
    }
    readiness->built = !build->cached && !build->prebuilt;
    g_autofree char *unbuilt = g_strdup(build->problem);
    if (!(prober->current = bench_new(prober, subject, build, cancel, error)))
        return false;
    readiness->problem = g_strdup(unbuilt ?: prober->current->target->untested);
    return true;
}

/* Counts as hits the runs since SINCE that showed the cluster in other words. */
static bool count_rewordings(ClusterProber *prober, Micros since, Tally *tally, GError **error)
{
    Bench *bench = prober->current;
    Rewording found = {0};
    if (!rewording_find(prober->spec.farm, prober->spec.failure, bench->target, bench->sha, since,
                        &found, error))
        return false;
    if (!found.cluster)
        return true;
    bench->cluster = found.cluster;
    tally->hits = MIN(found.runs, tally->others);
    tally->others -= tally->hits;
    if (!prober->spec.share)
        log_notice("On %.12s the failure is worded as cluster %" G_GINT64_FORMAT, bench->sha,
                   bench->cluster);
    return true;
}

static bool run(Prober *base, const TrialSpec *limits, Tally *tally, Cancel *cancel, GError **error)
{
    ClusterProber *prober = (ClusterProber *)base;
    const Bench *bench = prober->current;
    double share = prober->spec.share;
    TrialSpec spec = *limits;
    spec.target = bench->target;
    spec.planner = steering_planner(bench->steering);
    spec.cluster = bench->cluster;
    spec.purpose = PURPOSE_BISECT;
    spec.share = share / (1 - share);

    Micros since = clock_wall();
    Micros started = clock_now();
    if (!trials_run(prober->spec.farm, &spec, tally, cancel, error) ||
        (tally->others && !tally->hits && bench->cluster == prober->spec.failure->cluster &&
         !count_rewordings(prober, since, tally, error)))
        return false;
    if (tally->hits + tally->passes)
        mean_add(&prober->run, (Micros)((clock_now() - started) * (share ?: 1)),
                 tally->hits + tally->passes);
    return true;
}

/* Runs are alike while the stall recipe and farm.toml stay as they are. */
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
        g_hash_table_remove_all(prober->benches);
    }
    return prober->series;
}

/* Marks the points whose builds, or failures to build, the cache already holds. */
static void take_stock(ClusterProber *prober)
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
        bool whole =
            record->kind != BUILD_KIND_STEP || prober->recipe->steps->len == 1 || record->problem;
        if (whole && !(record->problem && record->kind == BUILD_KIND_FETCHED))
            prober->supply[point] = SUPPLY_AT_HAND;
    }
}

Prober *cluster_prober_new(const ClusterProberSpec *spec)
{
    ClusterProber *prober = g_new(ClusterProber, 1);
    *prober = (ClusterProber){
        .prober = {price, prepare, run, series, MOST_SILENT},
        .spec = *spec,
        .recipe = spec->farm->project->build,
        .supply = g_new0(Supply, commit_range_graph(spec->commit_range)->count),
        .benches = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, bench_free)};
    take_stock(prober);
    return &prober->prober;
}

void cluster_prober_free(Prober *base)
{
    ClusterProber *prober = (ClusterProber *)base;
    g_hash_table_unref(prober->benches);
    g_free(prober->supply);
    g_free(prober->series);
    g_free(prober);
}
