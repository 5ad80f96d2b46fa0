#include "controller/investigate/bisect/commit_range.h"

#include "base/error.h"
#include "base/list.h"

/* A filter can be wrong, so the commits that it leaves out keep a little of their chance. */
static const double filtered_out = 0.001;

enum {
    MOST_FILTERED =
        5000 /* Commits that are compared with their parents, when no end bounds them. */
};

typedef struct {
    int track;
    const HistoryCommit *commit;
} Stop;

struct CommitRange {
    CommitRangeSpec spec;
    GPtrArray *histories; /* For each track; NULL for one that is held. */
    GArray *stops;        /* For each point. */
    GHashTable *by_sha;
    bool timeline;
    const char **starts; /* In a timeline, each track's commit at the first point. */
    int *line;           /* The parents of points that are in a line. */
    bool *after_failing; /* For a fix: whether each point descends from the failing end. */
    BisectGraph graph;
};

void commit_range_free(CommitRange *commit_range)
{
    if (!commit_range)
        return;
    g_ptr_array_unref(commit_range->histories);
    g_array_unref(commit_range->stops);
    g_hash_table_unref(commit_range->by_sha);
    g_free(commit_range->starts);
    g_free(commit_range->line);
    g_free(commit_range->after_failing);
    g_free(commit_range->graph.points);
    g_free(commit_range);
}

BisectGraph *commit_range_graph(CommitRange *commit_range)
{
    return &commit_range->graph;
}

static const Stop *stop_at(const CommitRange *commit_range, int point)
{
    return &g_array_index(commit_range->stops, Stop, point);
}

const char *commit_range_sha(const CommitRange *commit_range, int point)
{
    return point < (int)commit_range->stops->len ? stop_at(commit_range, point)->commit->sha : NULL;
}

const Track *commit_range_track(const CommitRange *commit_range, int point)
{
    return &commit_range->spec.tracks[stop_at(commit_range, point)->track];
}

int commit_range_find(const CommitRange *commit_range, const char *sha)
{
    return GPOINTER_TO_INT(g_hash_table_lookup(commit_range->by_sha, sha)) - 1;
}

static const HistoryCommit *first_parent(const History *history, const HistoryCommit *commit)
{
    return commit->parent_count ? &history->commits[commit->parents[0]] : NULL;
}

/* Walks back along first parents, always undoing the newest commit of any track, until one of them
 * would be left with none. The first track wins ties, as it does when builds match by date. */
static void lay_line(CommitRange *commit_range)
{
    int tracks = commit_range->spec.track_count;
    g_autofree const HistoryCommit **at = g_new0(const HistoryCommit *, tracks);
    for (int t = 0; t < tracks; t++) {
        const History *history = commit_range->histories->pdata[t];
        at[t] = history ? &history->commits[history->count - 1] : NULL;
    }
    g_autoptr(GArray) backwards = g_array_new(FALSE, FALSE, sizeof(Stop));
    for (Stop stop = {0};; stop = (Stop){0}) {
        for (int t = 0; t < tracks; t++) {
            /* The main track goes back to its first commit; the others stop at theirs. */
            bool movable = at[t] && (!stop.commit || at[t]->parent_count);
            if (movable && (!stop.commit || at[t]->time > stop.commit->time))
                stop = (Stop){t, at[t]};
        }
        g_array_append_val(backwards, stop);
        if (!stop.commit || !stop.commit->parent_count)
            break;
        at[stop.track] = first_parent(commit_range->histories->pdata[stop.track], stop.commit);
    }
    for (int t = 0; t < tracks; t++)
        commit_range->starts[t] = at[t] ? at[t]->sha : commit_range->starts[t];
    for (unsigned i = backwards->len; i--;)
        g_array_append_val(commit_range->stops, g_array_index(backwards, Stop, i));
}

static void lay_points(CommitRange *commit_range, int varying)
{
    const History *history = commit_range->histories->pdata[varying];
    bool in_line = commit_range->timeline || commit_range->spec.first_parent;
    if (in_line)
        lay_line(commit_range);
    for (int i = 0; !in_line && i < history->count; i++)
        g_array_append_vals(commit_range->stops, &(Stop){varying, &history->commits[i]}, 1);

    BisectGraph *graph = &commit_range->graph;
    int stops = (int)commit_range->stops->len;
    graph->count = stops + graph->fix;
    graph->points = g_new0(Point, graph->count);
    commit_range->line = g_new(int, graph->count);
    for (int i = 0; i < graph->count; i++) {
        commit_range->line[i] = i - 1;
        Point *point = &graph->points[i];
        *point = (Point){
            .parents = &commit_range->line[i], .parent_count = i > 0, .untestable = i == stops};
        if (i < stops)
            g_hash_table_insert(commit_range->by_sha, (char *)commit_range_sha(commit_range, i),
                                GINT_TO_POINTER(i + 1));
        if (i < stops && !in_line) {
            point->parents = history->commits[i].parents;
            point->parent_count = history->commits[i].parent_count;
        }
    }
}

/* The first commit on the line that is the one at INDEX or descends from it. */
static int find_merge(const CommitRange *commit_range, const History *history, int index)
{
    g_autofree bool *contains = g_new0(bool, history->count);
    contains[index] = true;
    while (index + 1 < history->count &&
           (!contains[index] || commit_range_find(commit_range, history->commits[index].sha) < 0)) {
        const HistoryCommit *next = &history->commits[++index];
        for (int p = 0; p < next->parent_count; p++)
            contains[index] |= contains[next->parents[p]];
    }
    return index;
}

/* The point of the commit SHA. One that is off the line gives way to the nearest that is on it: the
 * point it forked from if it passes, and the point that merged it if it fails. */
static int find_end(const CommitRange *commit_range, int varying, const char *sha)
{
    const History *history = commit_range->histories->pdata[varying];
    int index = history_find(history, sha);
    if (index < 0)
        return -1;
    if (commit_range->spec.fix)
        index = find_merge(commit_range, history, index);
    const HistoryCommit *commit = &history->commits[index];
    while (commit && commit_range_find(commit_range, commit->sha) < 0)
        commit = first_parent(history, commit);
    return commit ? commit_range_find(commit_range, commit->sha) : 0;
}

static bool set_ends(CommitRange *commit_range, int varying, GError **error)
{
    BisectGraph *graph = &commit_range->graph;
    const char *oldest = commit_range->spec.oldest;
    int older = oldest ? find_end(commit_range, varying, oldest) : -1;
    int newer = (int)commit_range->stops->len - 1;
    if (oldest && older < 0)
        return error_usage(error, "%.12s is not in the history of %.12s", oldest,
                           commit_range->spec.tracks[varying].newest);
    if (older == newer)
        return error_usage(error, "both ends are %.12s, so there is nothing to search; %s", oldest,
                           graph->fix ? "--good names a later commit that no longer fails"
                                      : "--good names an earlier commit that does not fail");
    graph->failing_end = graph->fix ? older : newer;
    graph->passing_end = graph->fix ? newer : older;
    bisect_graph_set_priors(graph);
    if (graph->fix)
        commit_range->after_failing = bisect_graph_descendants(graph, older);
    return true;
}

CommitRange *commit_range_new(const CommitRangeSpec *spec, GError **error)
{
    g_autoptr(CommitRange) commit_range = g_new(CommitRange, 1);
    *commit_range = (CommitRange){.spec = *spec,
                                  .histories = list_new(history_free),
                                  .stops = g_array_new(FALSE, FALSE, sizeof(Stop)),
                                  .by_sha = g_hash_table_new(g_str_hash, g_str_equal),
                                  .starts = g_new0(const char *, spec->track_count),
                                  .graph.fix = spec->fix};
    int varying = -1;
    for (int t = 0; t < spec->track_count; t++) {
        const Track *track = &spec->tracks[t];
        History *history = NULL;
        if (track->varies && !(history = history_load(track->repo, track->newest, error)))
            return NULL;
        g_ptr_array_add(commit_range->histories, history);
        commit_range->starts[t] = track->newest;
        commit_range->timeline |= history && varying >= 0;
        varying = history && varying < 0 ? t : varying;
    }
    lay_points(commit_range, varying);
    return set_ends(commit_range, varying, error) ? g_steal_pointer(&commit_range) : NULL;
}

static bool touches(const CommitRange *commit_range, int point, const GPtrArray *filters)
{
    const Stop *stop = stop_at(commit_range, point);
    const HistoryCommit *parent =
        first_parent(commit_range->histories->pdata[stop->track], stop->commit);
    if (!parent || (commit_range->timeline && stop->track > 0))
        return true;
    each_in (void, paths, filters)
        if (history_differs(commit_range_track(commit_range, point)->repo, parent->sha,
                            stop->commit->sha, paths))
            return true;
    return false;
}

void commit_range_filter(CommitRange *commit_range, const GPtrArray *filters)
{
    BisectGraph *graph = &commit_range->graph;
    int older = graph->fix ? graph->failing_end : graph->passing_end;
    g_autofree bool *outside =
        older < 0 ? g_new0(bool, graph->count) : bisect_graph_ancestors(graph, older);
    int first = older < 0 ? MAX((int)commit_range->stops->len - MOST_FILTERED, 0) : 0;

    double before = 0, after = 0;
    for (int i = first; i < (int)commit_range->stops->len; i++) {
        if (outside[i])
            continue;
        before += graph->points[i].prior;
        after += graph->points[i].prior *= touches(commit_range, i, filters) ? 1 : filtered_out;
    }
    for (int i = first; i < (int)commit_range->stops->len; i++)
        graph->points[i].prior *= outside[i] ? 1 : before / after;
}

static GStrv commits_at(const CommitRange *commit_range, int point)
{
    GStrv commits = g_new0(char *, commit_range->spec.track_count + 1);
    for (int i = point; i >= (commit_range->timeline ? 0 : point); i--)
        if (!commits[stop_at(commit_range, i)->track])
            commits[stop_at(commit_range, i)->track] = g_strdup(commit_range_sha(commit_range, i));
    for (int t = 0; t < commit_range->spec.track_count; t++)
        commits[t] = commits[t] ?: g_strdup(commit_range->starts[t]);
    return commits;
}

/* Takes MADE, which may be NULL, for the commit of POINT's track. */
static GStrv with_commit(const CommitRange *commit_range, int base, int point, Commit *made)
{
    g_autoptr(Commit) commit = made;
    if (!commit)
        return NULL;
    GStrv commits = commits_at(commit_range, base);
    int track = stop_at(commit_range, point)->track;
    g_free(commits[track]);
    commits[track] = g_strdup(commit->sha);
    return commits;
}

/* A side branch that forked before the failing end may pass for want of the bug, not thanks to the
 * fix. So it is tested merged with that end. */
GStrv commit_range_commits(const CommitRange *commit_range, int point, GError **error)
{
    if (!commit_range->graph.fix || commit_range->after_failing[point])
        return commits_at(commit_range, point);
    return with_commit(commit_range, point, point,
                       repo_merge(commit_range_track(commit_range, point)->repo,
                                  commit_range_sha(commit_range, commit_range->graph.failing_end),
                                  commit_range_sha(commit_range, point), error));
}

GStrv commit_range_commits_without(const CommitRange *commit_range, int point, GError **error)
{
    const Track *track = commit_range_track(commit_range, point);
    return with_commit(
        commit_range, (int)commit_range->stops->len - 1, point,
        repo_revert(track->repo, commit_range_sha(commit_range, point), track->newest, error));
}

bool range_resolve(const Range *range, Repo *repo, const char *failing, const char *tip,
                   char **older, char **newer, GError **error)
{
    const char *good_name = range->good ?: range->fix ? tip : NULL;
    g_autoptr(Commit) bad = repo_resolve(repo, range->bad ?: failing, error);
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
    if (good_is_newer && !range->fix)
        return error_usage(error,
                           "the good commit %.12s comes after the bad one %.12s; --fix looks for "
                           "the commit that ended a failure",
                           good->sha, bad->sha);

    /* A fix lies between the two, whichever of them the user called good. */
    bool swapped = range->fix && range->good && range->bad && g_str_equal(base->sha, good->sha);
    *older = g_strdup(base->sha);
    *newer = g_strdup(range->fix && !swapped ? good->sha : bad->sha);
    return true;
}
