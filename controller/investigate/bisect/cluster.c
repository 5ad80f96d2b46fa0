/* Sets up the bisection of a cluster: chooses its cell, its ends and its commits. */
#include "controller/investigate/bisect/bisect.h"

#include "base/list.h"
#include "base/log.h"
#include "base/process.h"
#include "base/text.h"
#include "controller/investigate/bisect/cluster_prober.h"
#include "controller/investigate/repro_source.h"
#include "controller/investigate/shrink.h"
#include "controller/run/build_failure.h"
#include "controller/store/recipes.h"
#include "jobs/project/build_spec.h"

/* A cluster that was seen with stalls is first shrunk to a stall recipe, for at most this long,
 * unless it fails at least this often without stalls. */
static const Micros shrink_budget = MINUTE;
static const double frequent_rate = 0.1;

/* The failing end gets the runs that should give this many hits, at the rate in the search. */
static const double reproduce_in_hits = 30;
enum {
    MIN_RUNS_TO_REPRODUCE = 200,
    RUNS_TO_REPRODUCE_UNKNOWN_RATE = 2000,
};

typedef struct {
    Farm *farm;
    ClusterId cluster;
    const BisectOptions *options;
    const BuildSpec *build_spec;
    int varying; /* The index of the repository that the ends are in. */
    Cancel *cancel;
} BisectRequest;

static bool find_varying(BisectRequest *request, GError **error)
{
    const char *name = request->options->repository;
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    each_in (RepoSpec, source, request->build_spec->sources)
        g_ptr_array_add(names, source->name);
    request->varying = name ? text_index(name, list_strings(names), names->len) : 0;
    if (request->varying >= 0)
        return true;
    g_autofree char *known = g_strjoinv(", ", (GStrv)list_strings(names));
    return error_usage(error, "there is no repository '%s'; farm.toml has %s", name, known);
}

/* Whether any branch or tag still has the commit. */
static bool is_reachable(Repo *repo, const char *sha)
{
    g_auto(GStrv) branches = repo_refs_containing(repo, sha, REFS_BRANCHES, NULL);
    g_auto(GStrv) tags =
        branches && *branches ? NULL : repo_refs_containing(repo, sha, REFS_TAGS, NULL);
    return !tags || *tags || repo_contains(repo, "HEAD", sha);
}

/* The commit of each repository that goes with SHA of the main one, or with its tip if SHA is NULL.
 * RECORDED, which may be NULL, says which ones a build used; the builder chooses any others. */
static GStrv commits_with(const BisectRequest *request, const char *sha, const char *recorded,
                          GError **error)
{
    Builder *builder = request->farm->builder;
    g_autoptr(Commit) commit = repo_resolve(builder_repo(builder), sha, error);
    g_auto(GStrv) by_date = commit ? builder_revisions(builder, commit->sha, error) : NULL;
    if (!by_date)
        return NULL;
    g_auto(GStrv) used = g_strsplit(recorded ?: "", " ", -1);
    const GPtrArray *sources = request->build_spec->sources;
    GStrv commits = g_new0(char *, sources->len + 1);
    commits[0] = g_strdup(commit->sha);
    for (unsigned i = 1; i < sources->len; i++) {
        const char *name = ((RepoSpec *)sources->pdata[i])->name;
        commits[i] = g_strdup(g_environ_getenv(used, name) ?: g_environ_getenv(by_date, name));
    }
    return commits;
}

/* The commit of each repository at which the cluster last failed. If a rebase has since dropped
 * that commit, an answer in its history would be of little use. Its rewritten copy is then used, or
 * else the tip. */
static GStrv failing_commits(const BisectRequest *request, const StoredFailure *failure,
                             GError **error)
{
    Farm *farm = request->farm;
    g_auto(FailingCommit) last = {0};
    if (!store_bisection_last_failing(farm->store, request->cluster, failure->cell, &last, error))
        return NULL;
    Repo *repo = builder_repo(farm->builder);
    const char *sha = last.sha;
    g_autoptr(Commit) known = sha ? repo_resolve(repo, sha, NULL) : NULL;
    g_autoptr(Commit) tip = repo_resolve(repo, NULL, error);
    if (!tip)
        return NULL;
    if (known && is_reachable(repo, sha))
        return commits_with(request, sha, last.revisions, error);
    g_autoptr(Commit) rewritten = known ? history_find_rewritten(repo, sha, tip->sha) : NULL;
    if (sha && !request->options->range.bad && !request->options->share)
        log_notice("%.12s, on which it failed, is on no branch now; using %.12s", sha,
                   (rewritten ?: tip)->sha);
    return commits_with(request, (rewritten ?: tip)->sha, NULL, error);
}

/* If the cluster was fixed and then came back, the commit that fixed it is a known passing end. */
static char *find_earlier_fix(const BisectRequest *request, const char *failing)
{
    g_auto(ClusterBisections) known = {0};
    store_cluster_bisections(request->farm->store, request->cluster, &known, NULL);
    const char *fix = known.fix ? known.fix->culprit : NULL;
    Repo *repo = builder_source(request->farm->builder, request->varying);
    return fix && !g_str_equal(fix, failing) && repo_contains(repo, failing, fix) ? g_strdup(fix)
                                                                                  : NULL;
}

static bool choose_setup(const BisectRequest *request, BisectionSetup *setup, GError **error)
{
    const RangeOptions *range = &request->options->range;
    Farm *farm = request->farm;
    g_autoptr(StoredFailure) failure = repro_source_failure(farm, request->cluster, error);
    g_auto(GStrv) failing = failure ? failing_commits(request, failure, error) : NULL;
    g_auto(GStrv) tips = failing ? commits_with(request, NULL, NULL, error) : NULL;
    int varying = request->varying;
    g_autofree char *older = NULL;
    g_autofree char *newer = NULL;
    if (!tips || !commit_range_resolve_ends(range, builder_source(farm->builder, varying),
                                            failing[varying], tips[varying], &older, &newer, error))
        return false;
    if (!older && !varying && stored_failure_is_build(failure))
        older = build_failure_last_good(farm, failure, newer);
    older = older ?: find_earlier_fix(request, newer);

    /* If all repositories vary, the others take the commits that go with the newer end. */
    bool together = !request->options->repository;
    g_auto(GStrv) commits = together && (range->fix || !g_str_equal(newer, failing[0]))
                                ? commits_with(request, newer, NULL, error)
                                : g_strdupv(failing);
    if (!commits)
        return false;
    g_free(commits[varying]);
    commits[varying] = g_steal_pointer(&newer);
    *setup = (BisectionSetup){failure->id, g_steal_pointer(&older), g_steal_pointer(&commits)};
    return true;
}

/* The key under which the bisection is stored. The newer end is part of it only if the user gave
 * it, so that a bisection is resumed even though the branch has moved. The older end always is, so
 * that a cluster that fails again gets a new search for its fix. */
static char *key_of(const BisectRequest *request, const BisectionSetup *setup)
{
    const BisectOptions *options = request->options;
    const RangeOptions *range = &options->range;
    const char *newer = setup->newer[request->varying];
    bool newer_given = range->fix ? range->good != NULL : range->bad != NULL;
    g_autofree char *paths = range->paths ? g_strjoinv("\n", (GStrv)range->paths) : NULL;
    g_autofree char *text = g_strdup_printf(
        "%" G_GINT64_FORMAT " %d %d %s %s %s %s", request->cluster, range->fix, range->first_parent,
        setup->older ?: "", newer_given ? newer : "", options->repository ?: "", paths ?: "");
    return g_strdup(hash_strings(STRINGS(text)).hex);
}

static RangeSource *range_sources_of(const BisectRequest *request, const BisectionSetup *setup)
{
    const GPtrArray *specs = request->build_spec->sources;
    RangeSource *sources = g_new(RangeSource, specs->len);
    for (unsigned i = 0; i < specs->len; i++) {
        const RepoSpec *spec = specs->pdata[i];
        sources[i] = (RangeSource){
            .repo = builder_source(request->farm->builder, i),
            .name = specs->len > 1 ? spec->name : NULL,
            /* farm.toml may have gained a repository since the set-up was stored. */
            .newest = i < g_strv_length(setup->newer) ? setup->newer[i] : NULL,
            .varies = request->options->repository ? (int)i == request->varying : !spec->pinned};
    }
    return sources;
}

static int64_t runs_to_reproduce(const GPtrArray *search_counts)
{
    int64_t hits = 0, runs = 0;
    each_in (const PointCounts, row, search_counts) {
        hits += row->hits;
        runs += row->hits ? row->hits + row->passes : 0;
    }
    return hits ? MAX((int64_t)(reproduce_in_hits * runs / hits), MIN_RUNS_TO_REPRODUCE)
                : RUNS_TO_REPRODUCE_UNKNOWN_RATE;
}

static bool shrink_if_needed(const BisectRequest *request, const StoredFailure *failure,
                             GError **error)
{
    Farm *farm = request->farm;
    const BisectOptions *options = request->options;
    g_autoptr(Recipe) recipe = NULL;
    double plain_rate = 0;
    if (!store_recipe(farm->store, request->cluster, &recipe, error) ||
        !store_plain_rate(farm->store, request->cluster, failure->cell, &plain_rate, error))
        return false;
    if (recipe || plain_rate >= frequent_rate || !failure->spec->stalls || !farm_uses_chaos(farm))
        return true;
    Micros budget =
        options->budget.time ? MIN(options->budget.time / 4, shrink_budget) : shrink_budget;
    return shrink_cluster(farm, request->cluster, &(ShrinkSpec){0, budget, options->share},
                          request->cancel, error);
}

static bool run_bisection(const BisectRequest *request, BisectionId id,
                          const StoredFailure *failure, CommitRange *commit_range,
                          const char *tests_at, BisectionReport **report, GError **error)
{
    Farm *farm = request->farm;
    const BisectOptions *options = request->options;
    Variant variant = {failure->arch, matrix_flavour(farm->project, failure->flavour)};
    if (!variant.flavour)
        return error_usage(error, "farm.toml no longer has the flavour '%s'", failure->flavour);
    g_autoptr(GPtrArray) search_counts =
        store_bisection_search_counts(farm->store, request->cluster, failure->cell, error);
    if (!search_counts || !shrink_if_needed(request, failure, error))
        return false;

    g_autofree char *cell =
        g_strjoin("/", failure->test, arch_name(failure->arch), failure->config, NULL);
    Bisection bisection = {
        .store = farm->store,
        .id = id,
        .graph = commit_range_graph(commit_range),
        .commit_range = commit_range,
        .prober = cluster_prober_new(
            &(ClusterProberSpec){farm, failure, variant, commit_range, tests_at, options->share}),
        .budget = options->budget,
        /* Stored runs do not say what the other repositories were at. */
        .search_counts = request->build_spec->sources->len == 1 ? search_counts : NULL,
        .cluster = request->cluster,
        .cell = cell,
        .quiet = options->share > 0,
        .activity = options->share ? NULL : farm->activity};
    bisection.graph->confidence = options->confidence ?: request->build_spec->bisect.confidence;
    bisection.graph->max_runs_to_reproduce = runs_to_reproduce(search_counts);

    BisectResult result = {0};
    bool ended = bisection_run(&bisection, &result, request->cancel, error);
    cluster_prober_free(bisection.prober);
    *report = result.report;
    return ended;
}

static bool update_mirrors(const BisectRequest *request, GError **error)
{
    Builder *builder = request->farm->builder;
    if (!request->options->share && !builder_fetch(builder, request->cancel, error))
        return false;
    for (unsigned i = 0; i < request->build_spec->sources->len; i++)
        if (!repo_deepen(builder_source(builder, i), request->cancel, error))
            return false;
    return true;
}

bool bisect_cluster(Farm *farm, ClusterId cluster, const BisectOptions *options,
                    BisectionReport **report, Cancel *cancel, GError **error)
{
    if (!farm->builder)
        return error_usage(error,
                           "bisecting a cluster needs a farm.toml with a repo and a [build]; "
                           "`farm bisect --good A --bad B -- COMMAND` needs neither");
    BisectRequest request = {farm, cluster, options, farm->project->build, 0, cancel};
    g_auto(BisectionSetup) setup = {0};
    if (!find_varying(&request, error) || !update_mirrors(&request, error) ||
        !choose_setup(&request, &setup, error))
        return false;

    g_autofree char *key = key_of(&request, &setup);
    BisectionKey lookup = {
        .key = key, .cluster = cluster, .fix = options->range.fix, .restart = options->restart};
    BisectionId id = store_bisection_open(farm->store, &lookup, &setup, error);
    g_autoptr(StoredFailure) failure = id ? store_failure(farm->store, setup.failure, error) : NULL;
    if (!failure)
        return false;
    failure->cluster = cluster;

    g_autofree RangeSource *sources = range_sources_of(&request, &setup);
    const char *older = setup.older;
    CommitRangeSpec spec = {sources, (int)request.build_spec->sources->len, older,
                            options->range.fix,
                            options->range.first_parent || request.build_spec->bisect.first_parent};
    g_autoptr(CommitRange) commit_range = commit_range_new(&spec, error);
    if (!commit_range)
        return false;
    commit_range_favour_paths(commit_range, options->range.paths);
    const char *tests_at = spec.fix && !request.varying ? older : sources[0].newest;
    return run_bisection(&request, id, failure, commit_range, tests_at, report, error);
}
