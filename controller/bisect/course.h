/* The commits that a bisection searches, as the points of a Search.
 *
 * With one repository, or one that varies while the others are held, that is its commit graph. With
 * several it is a timeline: their first-parent histories interleaved by date, so that each point
 * differs from the one before it by one commit of one repository. */
#pragma once

#include "controller/bisect/search.h"
#include "jobs/history.h"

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
} CourseSpec;

typedef struct Course Course;

Course *course_new(const CourseSpec *spec, GError **error);
void course_free(Course *course);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Course, course_free)

/* With its graph, ends and priors set. */
Search *course_search(Course *course);

/* Makes the commits unlikely that match no list of pathspecs in FILTERS. */
void course_filter(Course *course, const GPtrArray *filters);

/* The commit that a point adds, and its track; NULL for the point that stands for "not fixed". */
const char *course_sha(const Course *course, int point);
const Track *course_track(const Course *course, int point);

/* The point that adds the commit SHA, or -1. */
int course_find(const Course *course, const char *sha);

/* The commit of each track to test for a point. ERROR_USAGE if there is none. */
GStrv course_commits(const Course *course, int point, GError **error);

/* The same for the newer end with the point's commit reverted. */
GStrv course_commits_without(const Course *course, int point, GError **error);

/* Puts the ends of RANGE, which are resolved in REPO, in order of age. OLDER is left NULL if there
 * is none. FAILING and TIP stand in for ends that are not given. */
bool range_resolve(const Range *range, Repo *repo, const char *failing, const char *tip,
                   char **older, char **newer, GError **error);
