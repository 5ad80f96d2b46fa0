#include "controller/investigate/bisect/commit_range.h"

#include "base/error.h"
#include "base/list.h"
#include "controller/model/bisect/later_check.h"
#include "jobs/git/change.h"

/* A path filter can be wrong, so the commits that it leaves out keep this much of their prior. */
static const double filtered_out_factor = 0.001;

/* With no older end, only this many of the newest commits are compared with a path filter. */
enum {
    MOST_FILTERED = 5000
};

/* The commit that a point adds. */
typedef struct {
    int source;
    const HistoryCommit *commit;
} PointCommit;

struct CommitRange {
    CommitRangeSpec spec;
    GPtrArray *histories;  /* For each source; NULL for one that is held. */
    GArray *point_commits; /* A PointCommit for each point. */
    GHashTable *by_sha;
    bool timeline;
    const char **first_shas; /* In a timeline, each source's commit at the first point. */
    int *linear_parents;     /* Point i has the parent i - 1, if the graph is a line. */
    bool *after_failing;     /* For a fix: whether each point descends from the failing end. */
    BisectGraph graph;
};

void commit_range_free(CommitRange *range)
{
    if (!range)
        return;
    g_ptr_array_unref(range->histories);
    g_array_unref(range->point_commits);
    g_hash_table_unref(range->by_sha);
    g_free(range->first_shas);
    g_free(range->linear_parents);
    g_free(range->after_failing);
    g_free(range->graph.points);
    g_free(range);
}

BisectGraph *commit_range_graph(CommitRange *range)
{
    return &range->graph;
}

static const PointCommit *point_commit_at(const CommitRange *range, int point)
{
    return &g_array_index(range->point_commits, PointCommit, point);
}

const char *commit_range_sha(const CommitRange *range, int point)
{
    return point < (int)range->point_commits->len ? point_commit_at(range, point)->commit->sha
                                                  : NULL;
}

const RangeSource *commit_range_source(const CommitRange *range, int point)
{
    return &range->spec.sources[point_commit_at(range, point)->source];
}

int commit_range_find(const CommitRange *range, const char *sha)
{
    return GPOINTER_TO_INT(g_hash_table_lookup(range->by_sha, sha)) - 1;
}

static int by_undone_at(const void *a, const void *b)
{
    return ((const Undoing *)a)->undone_at - ((const Undoing *)b)->undone_at;
}

GArray *commit_range_undoings(const CommitRange *range, const GPtrArray *counts)
{
    GArray *undoings = g_array_new(FALSE, FALSE, sizeof(Undoing));
    each_in (const PointCounts, row, counts) {
        g_auto(GStrv) shas = point_counts_parse_undone(row->point);
        if (!shas || g_strv_length(shas) != 2)
            continue;
        Undoing undoing = {commit_range_find(range, shas[0]), commit_range_find(range, shas[1])};
        if (undoing.change >= 0 && undoing.undone_at >= 0)
            g_array_append_val(undoings, undoing);
    }
    g_array_sort(undoings, by_undone_at);
    return undoings;
}

static const HistoryCommit *first_parent(const History *history, const HistoryCommit *commit)
{
    return commit->parent_count ? &history->commits[commit->parents[0]] : NULL;
}

/* Makes the points a single line. It walks back along first parents, each time undoing the newest
 * commit of any source, until the first source has no more. On equal dates the first source goes
 * first, as it does when a build matches repositories by date. */
static void list_first_parent_commits(CommitRange *range)
{
    int sources = range->spec.source_count;
    g_autofree const HistoryCommit **current = g_new0(const HistoryCommit *, sources);
    for (int s = 0; s < sources; s++) {
        const History *history = range->histories->pdata[s];
        current[s] = history ? &history->commits[history->count - 1] : NULL;
    }
    g_autoptr(GArray) backwards = g_array_new(FALSE, FALSE, sizeof(PointCommit));
    for (PointCommit added = {0};; added = (PointCommit){0}) {
        for (int s = 0; s < sources; s++) {
            /* Only the first source has its root commit as a point. */
            bool movable = current[s] && (!added.commit || current[s]->parent_count);
            if (movable && (!added.commit || current[s]->time > added.commit->time))
                added = (PointCommit){s, current[s]};
        }
        g_array_append_val(backwards, added);
        if (!added.commit || !added.commit->parent_count)
            break;
        current[added.source] = first_parent(range->histories->pdata[added.source], added.commit);
    }
    for (int s = 0; s < sources; s++)
        range->first_shas[s] = current[s] ? current[s]->sha : range->first_shas[s];
    for (unsigned i = backwards->len; i--;)
        g_array_append_val(range->point_commits, g_array_index(backwards, PointCommit, i));
}

static void make_points(CommitRange *range, int varying)
{
    const History *history = range->histories->pdata[varying];
    bool linear = range->timeline || range->spec.first_parent;
    if (linear)
        list_first_parent_commits(range);
    for (int i = 0; !linear && i < history->count; i++)
        g_array_append_vals(range->point_commits, &(PointCommit){varying, &history->commits[i]}, 1);

    BisectGraph *graph = &range->graph;
    int commit_count = (int)range->point_commits->len;
    graph->count = commit_count + graph->fix;
    graph->points = g_new0(BisectPoint, graph->count);
    range->linear_parents = g_new(int, graph->count);
    for (int i = 0; i < graph->count; i++) {
        range->linear_parents[i] = i - 1;
        BisectPoint *point = &graph->points[i];
        *point = (BisectPoint){.parents = &range->linear_parents[i],
                               .parent_count = i > 0,
                               .untestable = i == commit_count};
        if (i < commit_count)
            g_hash_table_insert(range->by_sha, (char *)commit_range_sha(range, i),
                                GINT_TO_POINTER(i + 1));
        if (i < commit_count && !linear) {
            point->parents = history->commits[i].parents;
            point->parent_count = history->commits[i].parent_count;
        }
    }
}

/* The index of the oldest commit that is a point and contains the commit at INDEX. */
static int find_merge(const CommitRange *range, const History *history, int index)
{
    g_autofree bool *contains = g_new0(bool, history->count);
    contains[index] = true;
    while (index + 1 < history->count &&
           (!contains[index] || commit_range_find(range, history->commits[index].sha) < 0)) {
        const HistoryCommit *next = &history->commits[++index];
        for (int p = 0; p < next->parent_count; p++)
            contains[index] |= contains[next->parents[p]];
    }
    return index;
}

/* The point of the older end, SHA. With first parents only, a commit on a side branch is not a
 * point. A passing one is then replaced by the point that it forked from, and a failing one by the
 * point that merged it. */
static int find_end(const CommitRange *range, int varying, const char *sha)
{
    const History *history = range->histories->pdata[varying];
    int index = history_find(history, sha);
    if (index < 0)
        return -1;
    if (range->spec.fix)
        index = find_merge(range, history, index);
    const HistoryCommit *commit = &history->commits[index];
    while (commit && commit_range_find(range, commit->sha) < 0)
        commit = first_parent(history, commit);
    return commit ? commit_range_find(range, commit->sha) : 0;
}

static bool set_ends(CommitRange *range, int varying, GError **error)
{
    BisectGraph *graph = &range->graph;
    const char *oldest = range->spec.oldest;
    int older = oldest ? find_end(range, varying, oldest) : -1;
    int newer = (int)range->point_commits->len - 1;
    if (oldest && older < 0)
        return error_usage(error, "%.12s is not in the history of %.12s", oldest,
                           range->spec.sources[varying].newest);
    if (older == newer)
        return error_usage(error, "both ends are %.12s, so there is nothing to search; %s", oldest,
                           graph->fix ? "--good names a later commit that no longer fails"
                                      : "--good names an earlier commit that does not fail");
    graph->failing_end = graph->fix ? older : newer;
    graph->passing_end = graph->fix ? newer : older;
    bisect_graph_set_priors(graph);
    if (graph->fix)
        range->after_failing = bisect_graph_descendants(graph, older);
    return true;
}

CommitRange *commit_range_new(const CommitRangeSpec *spec, GError **error)
{
    g_autoptr(CommitRange) range = g_new(CommitRange, 1);
    *range = (CommitRange){.spec = *spec,
                           .histories = list_new(history_free),
                           .point_commits = g_array_new(FALSE, FALSE, sizeof(PointCommit)),
                           .by_sha = g_hash_table_new(g_str_hash, g_str_equal),
                           .first_shas = g_new0(const char *, spec->source_count),
                           .graph.fix = spec->fix};
    int varying = -1;
    for (int s = 0; s < spec->source_count; s++) {
        const RangeSource *source = &spec->sources[s];
        History *history = NULL;
        if (source->varies && !(history = history_load(source->repo, source->newest, error)))
            return NULL;
        g_ptr_array_add(range->histories, history);
        range->first_shas[s] = source->newest;
        range->timeline |= history && varying >= 0;
        varying = history && varying < 0 ? s : varying;
    }
    make_points(range, varying);
    return set_ends(range, varying, error) ? g_steal_pointer(&range) : NULL;
}

static bool touches(const CommitRange *range, int point, const char *const *paths)
{
    const PointCommit *added = point_commit_at(range, point);
    const HistoryCommit *parent =
        first_parent(range->histories->pdata[added->source], added->commit);
    if (!parent || (range->timeline && added->source > 0))
        return true;
    return history_differs(commit_range_source(range, point)->repo, parent->sha, added->commit->sha,
                           paths);
}

void commit_range_favour_paths(CommitRange *range, const char *const *paths)
{
    if (!paths)
        return;
    BisectGraph *graph = &range->graph;
    int older = bisect_graph_older_end(graph);
    g_autofree bool *outside =
        older < 0 ? g_new0(bool, graph->count) : bisect_graph_ancestors(graph, older);
    int first = older < 0 ? MAX((int)range->point_commits->len - MOST_FILTERED, 0) : 0;

    /* The oldest commit stands for "it was always there", which a path filter cannot rule out. */
    outside[0] = true;

    double before = 0, after = 0;
    for (int i = first; i < (int)range->point_commits->len; i++) {
        if (outside[i])
            continue;
        before += graph->points[i].prior;
        after += graph->points[i].prior *= touches(range, i, paths) ? 1 : filtered_out_factor;
    }
    for (int i = first; i < (int)range->point_commits->len; i++)
        graph->points[i].prior *= outside[i] ? 1 : before / after;
}

static void raise_hint(BisectPoint *point, bool strong, bool weak)
{
    point->hint = MAX(point->hint, strong ? HINT_STRONG : weak ? HINT_WEAK : HINT_NONE);
}

void commit_range_hint_undoing(CommitRange *range, int change)
{
    BisectGraph *graph = &range->graph;
    for (int i = 0; i < graph->count; i++)
        graph->points[i].hint = HINT_NONE;
    const char *sha = commit_range_sha(range, change);
    g_autoptr(Change) made =
        sha ? change_load(commit_range_source(range, change)->repo, sha) : NULL;
    if (!made)
        return;
    g_autoptr(GArray) later = later_check_points(graph, change);
    g_array_append_vals(later, &(int){bisect_graph_newer_end(graph)}, 1);
    for (unsigned i = 0; i < later->len; i++) {
        int index = g_array_index(later, int, i);
        BisectPoint *point = &graph->points[index];
        if (index == change ||
            commit_range_source(range, index) != commit_range_source(range, change))
            continue;
        ChangeRelation relation = change_compare(made, commit_range_sha(range, index));
        raise_hint(point, relation.undoes, relation.same_files);
        raise_hint(&graph->points[point->parents[0]], relation.repeats, relation.is_revert);
    }
}

static GStrv commits_at(const CommitRange *range, int point)
{
    GStrv commits = g_new0(char *, range->spec.source_count + 1);
    for (int i = point; i >= (range->timeline ? 0 : point); i--)
        if (!commits[point_commit_at(range, i)->source])
            commits[point_commit_at(range, i)->source] = g_strdup(commit_range_sha(range, i));
    for (int s = 0; s < range->spec.source_count; s++)
        commits[s] = commits[s] ?: g_strdup(range->first_shas[s]);
    return commits;
}

/* The commits of the point BASE, with REPLACEMENT for that of POINT's source. Takes REPLACEMENT,
 * and is NULL if that is. */
static GStrv with_commit(const CommitRange *range, int base, int point, Commit *replacement)
{
    g_autoptr(Commit) commit = replacement;
    if (!commit)
        return NULL;
    GStrv commits = commits_at(range, base);
    int source = point_commit_at(range, point)->source;
    g_free(commits[source]);
    commits[source] = g_strdup(commit->sha);
    return commits;
}

/* In a search for a fix, a side branch that forked before the failing end may pass because it never
 * had the bug, not because it has the fix. So it is merged with the failing end, and that is
 * tested. */
GStrv commit_range_commits(const CommitRange *range, int point, GError **error)
{
    if (!range->graph.fix || range->after_failing[point])
        return commits_at(range, point);
    return with_commit(range, point, point,
                       repo_merge(commit_range_source(range, point)->repo,
                                  commit_range_sha(range, range->graph.failing_end),
                                  commit_range_sha(range, point), error));
}

GStrv commit_range_commits_reverted(const CommitRange *range, int point, GError **error)
{
    const RangeSource *source = commit_range_source(range, point);
    return with_commit(
        range, (int)range->point_commits->len - 1, point,
        repo_revert(source->repo, commit_range_sha(range, point), source->newest, error));
}

bool commit_range_resolve_ends(const RangeOptions *options, Repo *repo, const char *failing,
                               const char *tip, char **older, char **newer, GError **error)
{
    const char *good_name = options->good ?: options->fix ? tip : NULL;
    g_autoptr(Commit) bad = repo_resolve(repo, options->bad ?: failing, error);
    g_autoptr(Commit) good = bad && good_name ? repo_resolve(repo, good_name, error) : NULL;
    if (!bad || (good_name && !good))
        return false;
    if (!good) {
        *newer = g_strdup(bad->sha);
        return true;
    }
    g_autoptr(Commit) base = history_merge_base(repo, good->sha, bad->sha, error);
    if (!base)
        return false;
    bool good_is_newer = g_str_equal(base->sha, bad->sha) && !g_str_equal(good->sha, bad->sha);
    if (good_is_newer && !options->fix)
        return error_usage(error,
                           "the good commit %.12s comes after the bad one %.12s; --fix looks for "
                           "the commit that ended a failure",
                           good->sha, bad->sha);

    /* A fix lies between the two, whichever of them the user called good. */
    bool swapped =
        options->fix && options->good && options->bad && g_str_equal(base->sha, good->sha);
    *older = g_strdup(base->sha);
    *newer = g_strdup(options->fix && !swapped ? good->sha : bad->sha);
    return true;
}
