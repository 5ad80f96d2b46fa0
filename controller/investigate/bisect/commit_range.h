/* The commits that a bisection searches, as the points of a BisectGraph.
 *
 * If only one repository varies, the graph is its commit graph. If several do, it is a timeline:
 * their first-parent histories interleaved by date, so that each point differs from the one before
 * it by one commit of one repository. */
#pragma once

#include "controller/model/bisect/counts.h"
#include "controller/model/bisect/graph.h"
#include "jobs/git/history.h"

/* What the user says about where to look. */
typedef struct {
    const char *good; /* Revisions; either may be NULL. */
    const char *bad;
    bool fix;
    bool first_parent;
    const char *const *paths; /* Commits that touch none of these are unlikely. May be NULL. */
} RangeOptions;

/* One of the project's repositories. */
typedef struct {
    Repo *repo;
    const char *name;
    const char *newest; /* Its commit at the newer end. */
    bool varies;        /* Otherwise it is held at `newest`. */
} RangeSource;

typedef struct {
    const RangeSource *sources; /* Must outlive the range. */
    int source_count;
    const char *oldest; /* The older end, in the first source that varies; NULL if unknown. */
    bool fix;
    bool first_parent;
} CommitRangeSpec;

typedef struct CommitRange CommitRange;

CommitRange *commit_range_new(const CommitRangeSpec *spec, GError **error);
void commit_range_free(CommitRange *range);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CommitRange, commit_range_free)

/* Its ends and priors are set. RANGE owns it. */
BisectGraph *commit_range_graph(CommitRange *range);

/* Makes the commits unlikely that touch none of the pathspecs PATHS, unless that is NULL. */
void commit_range_favour_paths(CommitRange *range, const char *const *paths);

/* Sets each point's `hint`, for the change that the point CHANGE made. */
void commit_range_hint_undoing(CommitRange *range, int change);

/* The commit that a point adds, and its repository. The sha is NULL for the point that stands for
 * "not fixed". */
const char *commit_range_sha(const CommitRange *range, int point);
const RangeSource *commit_range_source(const CommitRange *range, int point);

/* The point that adds the commit SHA, or -1. */
int commit_range_find(const CommitRange *range, const char *sha);

/* Two points: the change that the first made has no effect at the second. */
typedef struct {
    int change;
    int undone_at;
} Undoing;

/* The Undoings that COUNTS, a list of PointCounts, record; oldest first. */
GArray *commit_range_undoings(const CommitRange *range, const GPtrArray *counts);

/* The commit of each repository to test for a point. ERROR_USAGE if there is none. */
GStrv commit_range_commits(const CommitRange *range, int point, GError **error);

/* The same for the newer end with the point's commit reverted. */
GStrv commit_range_commits_reverted(const CommitRange *range, int point, GError **error);

/* Resolves the ends in OPTIONS, and puts them in order of age. OLDER is left NULL if there is none.
 * FAILING and TIP stand in for ends that are not given. */
bool commit_range_resolve_ends(const RangeOptions *options, Repo *repo, const char *failing,
                               const char *tip, char **older, char **newer, GError **error);
