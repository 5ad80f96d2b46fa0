/* The commits that a bisection searches, as the points of a Search.
 *
 * With one repository, or one that varies while the others are held, that is its commit graph. With
 * several it is a timeline: their first-parent histories interleaved by date, so that each point
 * differs from the one before it by one commit of one repository. */
#pragma once

#include "controller/model/bisect/graph.h"
#include "jobs/git/history.h"

/* What the user says about where to look. */
typedef struct {
    const char *good; /* Revisions; either may be NULL. */
    const char *bad;
    bool fix;
    bool first_parent;
    const char *const *paths; /* Commits that touch none of these are unlikely. May be NULL. */
} Range;

typedef struct {
    Repo *repo;
    const char *name;
    const char *newest; /* Its commit at the newer end. */
    bool varies;
} Track;

typedef struct {
    const Track *tracks; /* Must outlive the course. */
    int track_count;
    const char *oldest; /* The older end, in the first track that varies; NULL if none is known. */
    bool fix;
    bool first_parent;
} CommitRangeSpec;

typedef struct CommitRange CommitRange;

CommitRange *commit_range_new(const CommitRangeSpec *spec, GError **error);
void commit_range_free(CommitRange *commit_range);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(CommitRange, commit_range_free)

/* With its graph, ends and priors set. */
BisectGraph *commit_range_graph(CommitRange *commit_range);

/* Makes the commits unlikely that match no list of pathspecs in FILTERS. */
void commit_range_filter(CommitRange *commit_range, const GPtrArray *filters);

/* The commit that a point adds, and its track; NULL for the point that stands for "not fixed". */
const char *commit_range_sha(const CommitRange *commit_range, int point);
const Track *commit_range_track(const CommitRange *commit_range, int point);

/* The point that adds the commit SHA, or -1. */
int commit_range_find(const CommitRange *commit_range, const char *sha);

/* The commit of each track to test for a point. ERROR_USAGE if there is none. */
GStrv commit_range_commits(const CommitRange *commit_range, int point, GError **error);

/* The same for the newer end with the point's commit reverted. */
GStrv commit_range_commits_without(const CommitRange *commit_range, int point, GError **error);

/* Puts the ends of RANGE, which are resolved in REPO, in order of age. OLDER is left NULL if there
 * is none. FAILING and TIP stand in for ends that are not given. */
bool range_resolve(const Range *range, Repo *repo, const char *failing, const char *tip,
                   char **older, char **newer, GError **error);
