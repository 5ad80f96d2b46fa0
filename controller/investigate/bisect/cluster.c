/* Turns a question about a cluster into a bisection: its cell, its ends and its commits. */
#include "controller/investigate/bisect/bisect.h"

#include "base/list.h"
#include "base/log.h"
#include "base/process.h"
#include "base/text.h"
#include "controller/investigate/bisect/cluster_prober.h"
#include "controller/investigate/repro_source.h"
#include "controller/investigate/shrink.h"
#include "controller/store/recipes.h"
#include "jobs/project/build_spec.h"

/* A cluster that was seen under stalls is first shrunk to a recipe, unless it comes readily anyway.
 */
static const Micros shrink_budget = MINUTE;
static const double ready_rate = 0.1;

/* A failing end gets this many times the runs that the stored rate says one hit takes. */
static const double patience_in_hits = 30;
enum {
    LEAST_PATIENCE = 200,
    UNKNOWN_PATIENCE = 2000,
};

typedef struct {
    Farm *farm;
    ClusterId cluster;
    const BisectOptions *options;
    const BuildSpec *recipe;
    int varying; /* The Source that the ends are in. */
    Cancel *cancel;
} Question;

static bool find_varying(Question *question, GError **error)
{
    const char *name = question->options->repository;
    g_autoptr(GPtrArray) names = g_ptr_array_new_null_terminated(1, NULL, TRUE);
    each_in (RepoSpec, source, question->recipe->sources)
        g_ptr_array_add(names, source->name);
    question->varying = name ? text_index(name, (const char *const *)names->pdata, names->len) : 0;
    if (question->varying >= 0)
        return true;
    g_autofree char *known = g_strjoinv(", ", (GStrv)names->pdata);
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

/* The commit of each repository where the cluster last failed, or at the tip. */
static GStrv commits_of(const Question *question, const char *sha, const char *recorded,
                        GError **error)
{
    Builder *builder = question->farm->builder;
    g_autoptr(Commit) commit = repo_resolve(builder_repo(builder), sha, error);
    g_auto(GStrv) usual = commit ? builder_revisions(builder, commit->sha, error) : NULL;
    if (!usual)
        return NULL;
    g_auto(GStrv) used = g_strsplit(recorded ?: "", " ", -1);
    const GPtrArray *sources = question->recipe->sources;
    GStrv commits = g_new0(char *, sources->len + 1);
    commits[0] = g_strdup(commit->sha);
    for (unsigned i = 1; i < sources->len; i++) {
        const char *name = ((RepoSpec *)sources->pdata[i])->name;
        commits[i] = g_strdup(g_environ_getenv(used, name) ?: g_environ_getenv(usual, name));
    }
    return commits;
}

/* An answer in history that was since rewritten is of little use, so the failure is looked for
 * where that commit went, or failing that on the tip. */
static GStrv failing_commits(const Question *question, const StoredFailure *failure, GError **error)
{
    Farm *farm = question->farm;
    g_auto(FailingCommit) last = {0};
    if (!store_bisection_last_failing(farm->store, question->cluster, failure->cell, &last, error))
        return NULL;
    Repo *repo = builder_repo(farm->builder);
    const char *sha = last.sha;
    g_autoptr(Commit) known = sha ? repo_resolve(repo, sha, NULL) : NULL;
    g_autoptr(Commit) tip = repo_resolve(repo, NULL, error);
    if (!tip)
        return NULL;
    if (known && is_reachable(repo, sha))
        return commits_of(question, sha, last.revisions, error);
    g_autoptr(Commit) twin = known ? history_find_rewritten(repo, sha, tip->sha) : NULL;
    if (sha && !question->options->range.bad && !question->options->share)
        log_notice("%.12s, on which it failed, is on no branch now; using %.12s", sha,
                   (twin ?: tip)->sha);
    return commits_of(question, (twin ?: tip)->sha, NULL, error);
}

/* A cluster that came back after its fix was found is looked for since that fix. */
static char *fix_before(const Question *question, const char *failing)
{
    g_auto(ClusterBisections) known = {0};
    store_cluster_bisections(question->farm->store, question->cluster, &known, NULL);
    const char *fix = known.fix ? known.fix->culprit : NULL;
    Repo *repo = builder_source(question->farm->builder, question->varying);
    return fix && !g_str_equal(fix, failing) && repo_contains(repo, failing, fix) ? g_strdup(fix)
                                                                                  : NULL;
}

static bool choose_setup(const Question *question, BisectionSetup *setup, GError **error)
{
    const Range *range = &question->options->range;
    Farm *farm = question->farm;
    g_autoptr(StoredFailure) failure = repro_source_failure(farm, question->cluster, error);
    g_auto(GStrv) failing = failure ? failing_commits(question, failure, error) : NULL;
    g_auto(GStrv) tips = failing ? commits_of(question, NULL, NULL, error) : NULL;
    int varying = question->varying;
    g_autofree char *older = NULL;
    g_autofree char *newer = NULL;
    if (!tips || !range_resolve(range, builder_source(farm->builder, varying), failing[varying],
                                tips[varying], &older, &newer, error))
        return false;
    older = older ?: fix_before(question, newer);

    /* The repositories that vary together with the main one are matched to its end. */
    bool together = !question->options->repository;
    g_auto(GStrv) commits = together && (range->fix || !g_str_equal(newer, failing[0]))
                                ? commits_of(question, newer, NULL, error)
                                : g_strdupv(failing);
    if (!commits)
        return false;
    g_free(commits[varying]);
    commits[varying] = g_steal_pointer(&newer);
    *setup = (BisectionSetup){failure->id, g_steal_pointer(&older), g_steal_pointer(&commits)};
    return true;
}

/* Ends that the user left open do not count, so that a bisection is taken up again where it was
 * even though the branch has moved. But a cluster that has failed anew needs another fix. */
static char *key_of(const Question *question, const BisectionSetup *setup)
{
    const BisectOptions *options = question->options;
    const Range *range = &options->range;
    const char *newer = setup->newer[question->varying];
    bool newer_given = range->fix ? range->good != NULL : range->bad != NULL;
    g_autofree char *paths = range->paths ? g_strjoinv("\n", (GStrv)range->paths) : NULL;
    g_autofree char *text =
        g_strdup_printf("%" G_GINT64_FORMAT " %d %d %s %s %s %s", question->cluster, range->fix,
                        range->first_parent, setup->older ?: "", newer_given ? newer : "",
                        options->repository ?: "", paths ?: "");
    return g_strdup(hash_strings(STRINGS(text)).hex);
}

/* Commits that leave every step's paths alone give the same build as their parents. */
static void filter(const Question *question, CommitRange *commit_range)
{
    g_autoptr(GPtrArray) filters = g_ptr_array_new();
    const char *const *given = question->options->range.paths;
    if (given)
        g_ptr_array_add(filters, (void *)given);
    each_in (BuildStep, step, question->recipe->steps) {
        if (given || question->varying || !build_step_is_product(step))
            continue;
        if (!*step->paths)
            return;
        g_ptr_array_add(filters, step->paths);
    }
    if (filters->len)
        commit_range_filter(commit_range, filters);
}

static Track *tracks_of(const Question *question, const BisectionSetup *setup)
{
    const GPtrArray *sources = question->recipe->sources;
    Track *tracks = g_new(Track, sources->len);
    for (unsigned i = 0; i < sources->len; i++) {
        const RepoSpec *source = sources->pdata[i];
        /* farm.toml may have gained a repository since the set-up was stored. */
        const char *newest = i < g_strv_length(setup->newer) ? setup->newer[i] : NULL;
        tracks[i] = (Track){
            builder_source(question->farm->builder, i), sources->len > 1 ? source->name : NULL,
            newest, question->options->repository ? (int)i == question->varying : !source->pinned};
    }
    return tracks;
}

static int64_t patience_for(const GPtrArray *head_start)
{
    int64_t hits = 0, runs = 0;
    each_in (const PointCounts, row, head_start) {
        hits += row->hits;
        runs += row->hits ? row->hits + row->passes : 0;
    }
    return hits ? MAX((int64_t)(patience_in_hits * runs / hits), LEAST_PATIENCE) : UNKNOWN_PATIENCE;
}

static bool find_recipe(const Question *question, const StoredFailure *failure, GError **error)
{
    Farm *farm = question->farm;
    const BisectOptions *options = question->options;
    g_autoptr(Recipe) recipe = NULL;
    double plain_rate = 0;
    if (!store_recipe(farm->store, question->cluster, &recipe, error) ||
        !store_plain_rate(farm->store, question->cluster, failure->cell, &plain_rate, error))
        return false;
    if (recipe || plain_rate >= ready_rate || !failure->spec->stalls || !farm_uses_chaos(farm))
        return true;
    Micros budget =
        options->budget.time ? MIN(options->budget.time / 4, shrink_budget) : shrink_budget;
    return shrink_cluster(farm, question->cluster, &(ShrinkSpec){budget, budget, options->share},
                          question->cancel, error);
}

static bool graph(const Question *question, BisectionId id, const StoredFailure *failure,
                  CommitRange *commit_range, const char *tests_at, BisectionReport **report,
                  GError **error)
{
    Farm *farm = question->farm;
    const BisectOptions *options = question->options;
    Variant variant = {failure->arch, matrix_flavour(farm->project, failure->flavour)};
    if (!variant.flavour)
        return error_usage(error, "farm.toml no longer has the flavour '%s'", failure->flavour);
    g_autoptr(GPtrArray) head_start =
        store_bisection_search_counts(farm->store, question->cluster, failure->cell, error);
    if (!head_start || !find_recipe(question, failure, error))
        return false;

    g_autofree char *cell =
        g_strjoin("/", failure->test, arch_name(failure->arch), failure->config, NULL);
    Bisection bisection = {.store = farm->store,
                           .id = id,
                           .graph = commit_range_graph(commit_range),
                           .commit_range = commit_range,
                           .prober = cluster_prober_new(&(ClusterProberSpec){
                               farm, failure, variant, commit_range, tests_at, options->share}),
                           .budget = options->budget,
                           /* Stored runs do not say what the other repositories were at. */
                           .head_start = question->recipe->sources->len == 1 ? head_start : NULL,
                           .cluster = question->cluster,
                           .cell = cell,
                           .quiet = options->share > 0,
                           .activity = options->share ? NULL : farm->activity};
    bisection.graph->confidence = options->confidence ?: question->recipe->bisect.confidence;
    bisection.graph->patience = patience_for(head_start);

    Conclusion conclusion = {0};
    bool ended = bisection_run(&bisection, &conclusion, question->cancel, error);
    cluster_prober_free(bisection.prober);
    *report = conclusion.report;
    return ended;
}

static bool update_mirrors(const Question *question, GError **error)
{
    Builder *builder = question->farm->builder;
    if (!question->options->share && !builder_fetch(builder, question->cancel, error))
        return false;
    for (unsigned i = 0; i < question->recipe->sources->len; i++)
        if (!repo_deepen(builder_source(builder, i), question->cancel, error))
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
    Question question = {farm, cluster, options, farm->project->build, 0, cancel};
    g_auto(BisectionSetup) setup = {0};
    if (!find_varying(&question, error) || !update_mirrors(&question, error) ||
        !choose_setup(&question, &setup, error))
        return false;

    g_autofree char *key = key_of(&question, &setup);
    BisectionKey entry = {
        .key = key, .cluster = cluster, .fix = options->range.fix, .restart = options->restart};
    BisectionId id = store_bisection_open(farm->store, &entry, &setup, error);
    g_autoptr(StoredFailure) failure = id ? store_failure(farm->store, setup.failure, error) : NULL;
    if (!failure)
        return false;
    failure->cluster = cluster;

    g_autofree Track *tracks = tracks_of(&question, &setup);
    const char *older = setup.older;
    CommitRangeSpec spec = {tracks, (int)question.recipe->sources->len, older, options->range.fix,
                            options->range.first_parent || question.recipe->bisect.first_parent};
    g_autoptr(CommitRange) commit_range = commit_range_new(&spec, error);
    if (!commit_range)
        return false;
    filter(&question, commit_range);
    const char *tests_at = spec.fix && !question.varying ? older : tracks[0].newest;
    return graph(&question, id, failure, commit_range, tests_at, report, error);
}
