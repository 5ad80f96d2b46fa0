#include "controller/bisect/course.h"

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

struct Course {
    CourseSpec spec;
    GPtrArray *histories; /* For each track; NULL for one that is held. */
    GArray *stops;        /* For each point. */
    GHashTable *by_sha;
    bool timeline;
    const char **starts; /* In a timeline, each track's commit at the first point. */
    int *line;           /* The parents of points that are in a line. */
    bool *after_failing; /* For a fix: whether each point descends from the failing end. */
    Search search;
};

void course_free(Course *course)
{
    if (!course)
        return;
    g_ptr_array_unref(course->histories);
    g_array_unref(course->stops);
    g_hash_table_unref(course->by_sha);
    g_free(course->starts);
    g_free(course->line);
    g_free(course->after_failing);
    g_free(course->search.points);
    g_free(course);
}

Search *course_search(Course *course)
{
    return &course->search;
}

static const Stop *stop_at(const Course *course, int point)
{
    return &g_array_index(course->stops, Stop, point);
}

const char *course_sha(const Course *course, int point)
{
    return point < (int)course->stops->len ? stop_at(course, point)->commit->sha : NULL;
}

const Track *course_track(const Course *course, int point)
{
    return &course->spec.tracks[stop_at(course, point)->track];
}

int course_find(const Course *course, const char *sha)
{
    return GPOINTER_TO_INT(g_hash_table_lookup(course->by_sha, sha)) - 1;
}

static const HistoryCommit *first_parent(const History *history, const HistoryCommit *commit)
{
    return commit->parent_count ? &history->commits[commit->parents[0]] : NULL;
}

/* Walks back along first parents, always undoing the newest commit of any track, until one of them
 * would be left with none. The first track wins ties, as it does when builds match by date. */
static void lay_line(Course *course)
{
    int tracks = course->spec.track_count;
    g_autofree const HistoryCommit **at = g_new0(const HistoryCommit *, tracks);
    for (int t = 0; t < tracks; t++) {
        const History *history = course->histories->pdata[t];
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
        at[stop.track] = first_parent(course->histories->pdata[stop.track], stop.commit);
    }
    for (int t = 0; t < tracks; t++)
        course->starts[t] = at[t] ? at[t]->sha : course->starts[t];
    for (unsigned i = backwards->len; i--;)
        g_array_append_val(course->stops, g_array_index(backwards, Stop, i));
}

static void lay_points(Course *course, int varying)
{
    const History *history = course->histories->pdata[varying];
    bool in_line = course->timeline || course->spec.first_parent;
    if (in_line)
        lay_line(course);
    for (int i = 0; !in_line && i < history->count; i++)
        g_array_append_vals(course->stops, &(Stop){varying, &history->commits[i]}, 1);

    Search *search = &course->search;
    int stops = (int)course->stops->len;
    search->count = stops + search->fix;
    search->points = g_new0(Point, search->count);
    course->line = g_new(int, search->count);
    for (int i = 0; i < search->count; i++) {
        course->line[i] = i - 1;
        Point *point = &search->points[i];
        *point =
            (Point){.parents = &course->line[i], .parent_count = i > 0, .untestable = i == stops};
        if (i < stops)
            g_hash_table_insert(course->by_sha, (char *)course_sha(course, i),
                                GINT_TO_POINTER(i + 1));
        if (i < stops && !in_line) {
            point->parents = history->commits[i].parents;
            point->parent_count = history->commits[i].parent_count;
        }
    }
}

/* The first commit on the line that is the one at INDEX or descends from it. */
static int find_merge(const Course *course, const History *history, int index)
{
    g_autofree bool *contains = g_new0(bool, history->count);
    contains[index] = true;
    while (index + 1 < history->count &&
           (!contains[index] || course_find(course, history->commits[index].sha) < 0)) {
        const HistoryCommit *next = &history->commits[++index];
        for (int p = 0; p < next->parent_count; p++)
            contains[index] |= contains[next->parents[p]];
    }
    return index;
}

/* The point of the commit SHA. One that is off the line gives way to the nearest that is on it: the
 * point it forked from if it passes, and the point that merged it if it fails. */
static int find_end(const Course *course, int varying, const char *sha)
{
    const History *history = course->histories->pdata[varying];
    int index = history_find(history, sha);
    if (index < 0)
        return -1;
    if (course->spec.fix)
        index = find_merge(course, history, index);
    const HistoryCommit *commit = &history->commits[index];
    while (commit && course_find(course, commit->sha) < 0)
        commit = first_parent(history, commit);
    return commit ? course_find(course, commit->sha) : 0;
}

static bool set_ends(Course *course, int varying, GError **error)
{
    Search *search = &course->search;
    const char *oldest = course->spec.oldest;
    int older = oldest ? find_end(course, varying, oldest) : -1;
    int newer = (int)course->stops->len - 1;
    if (oldest && older < 0)
        return error_usage(error, "%.12s is not in the history of %.12s", oldest,
                           course->spec.tracks[varying].newest);
    if (older == newer)
        return error_usage(error, "both ends are %.12s, so there is nothing to search; %s", oldest,
                           search->fix ? "--good names a later commit that no longer fails"
                                       : "--good names an earlier commit that does not fail");
    search->failing_end = search->fix ? older : newer;
    search->passing_end = search->fix ? newer : older;
    search_set_priors(search);
    if (search->fix)
        course->after_failing = search_descendants(search, older);
    return true;
}

Course *course_new(const CourseSpec *spec, GError **error)
{
    g_autoptr(Course) course = g_new(Course, 1);
    *course = (Course){.spec = *spec,
                       .histories = list_new(history_free),
                       .stops = g_array_new(FALSE, FALSE, sizeof(Stop)),
                       .by_sha = g_hash_table_new(g_str_hash, g_str_equal),
                       .starts = g_new0(const char *, spec->track_count),
                       .search.fix = spec->fix};
    int varying = -1;
    for (int t = 0; t < spec->track_count; t++) {
        const Track *track = &spec->tracks[t];
        History *history = NULL;
        if (track->varies && !(history = history_load(track->repo, track->newest, error)))
            return NULL;
        g_ptr_array_add(course->histories, history);
        course->starts[t] = track->newest;
        course->timeline |= history && varying >= 0;
        varying = history && varying < 0 ? t : varying;
    }
    lay_points(course, varying);
    return set_ends(course, varying, error) ? g_steal_pointer(&course) : NULL;
}

static bool touches(const Course *course, int point, const GPtrArray *filters)
{
    const Stop *stop = stop_at(course, point);
    const HistoryCommit *parent = first_parent(course->histories->pdata[stop->track], stop->commit);
    if (!parent || (course->timeline && stop->track > 0))
        return true;
    each_in (void, paths, filters)
        if (history_differs(course_track(course, point)->repo, parent->sha, stop->commit->sha,
                            paths))
            return true;
    return false;
}

void course_filter(Course *course, const GPtrArray *filters)
{
    Search *search = &course->search;
    int older = search->fix ? search->failing_end : search->passing_end;
    g_autofree bool *outside =
        older < 0 ? g_new0(bool, search->count) : search_ancestors(search, older);
    int first = older < 0 ? MAX((int)course->stops->len - MOST_FILTERED, 0) : 0;

    double before = 0, after = 0;
    for (int i = first; i < (int)course->stops->len; i++) {
        if (outside[i])
            continue;
        before += search->points[i].prior;
        after += search->points[i].prior *= touches(course, i, filters) ? 1 : filtered_out;
    }
    for (int i = first; i < (int)course->stops->len; i++)
        search->points[i].prior *= outside[i] ? 1 : before / after;
}

static GStrv commits_at(const Course *course, int point)
{
    GStrv commits = g_new0(char *, course->spec.track_count + 1);
    for (int i = point; i >= (course->timeline ? 0 : point); i--)
        if (!commits[stop_at(course, i)->track])
            commits[stop_at(course, i)->track] = g_strdup(course_sha(course, i));
    for (int t = 0; t < course->spec.track_count; t++)
        commits[t] = commits[t] ?: g_strdup(course->starts[t]);
    return commits;
}

/* Takes MADE, which may be NULL, for the commit of POINT's track. */
static GStrv with_commit(const Course *course, int base, int point, Commit *made)
{
    g_autoptr(Commit) commit = made;
    if (!commit)
        return NULL;
    GStrv commits = commits_at(course, base);
    int track = stop_at(course, point)->track;
    g_free(commits[track]);
    commits[track] = g_strdup(commit->sha);
    return commits;
}

/* A side branch that forked before the failing end may pass for want of the bug, not thanks to the
 * fix. So it is tested merged with that end. */
GStrv course_commits(const Course *course, int point, GError **error)
{
    if (!course->search.fix || course->after_failing[point])
        return commits_at(course, point);
    return with_commit(course, point, point,
                       repo_merge(course_track(course, point)->repo,
                                  course_sha(course, course->search.failing_end),
                                  course_sha(course, point), error));
}

GStrv course_commits_without(const Course *course, int point, GError **error)
{
    const Track *track = course_track(course, point);
    return with_commit(course, (int)course->stops->len - 1, point,
                       repo_revert(track->repo, course_sha(course, point), track->newest, error));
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
