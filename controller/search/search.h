/* The policy of `run` and `hunt`: loop the project's cells, looking for any failure. */
#pragma once

#include "controller/run/summary.h"

typedef struct {
    CellFilter filter;
    const EngineKind *engine; /* NULL for each cell's own. */
    const char *revision;     /* NULL for the project's ref. */
    const char *build_folder; /* A local build, in place of any commit. */
    int64_t runs;             /* Bounds on the summary's totals; 0 for none. */
    Micros time;
    bool hunt; /* One program: mostly stalled runs, its timeout as given, and no follow-up work. */
    bool stop_at_failure;
} SearchSpec;

typedef struct {
    /* A run has shown a cluster that the summary did not have. Called with the loop's lock held. */
    void (*found_cluster)(void *data);

    /* Whether work on the clusters found so far is under way. Called with the loop's lock held. */
    bool (*is_following_up)(void *data);

    /* Asked a few times a second, with no lock held. True ends the search once the runs under way
     * have finished. */
    bool (*should_end)(void *data);
    void *data;
} SearchHooks;

typedef struct Search Search;

/* Starts to build the farm's present project. With no bound and no revision, the search follows the
 * branch. Otherwise it stays on one commit, which search_pinned_commit() gives. */
Search *search_new(Farm *farm, const SearchSpec *spec, Summary *summary, GError **error);
void search_free(Search *search);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Search, search_free)

/* NULL if it follows the branch, or tests no commit. */
const char *search_pinned_commit(const Search *search);

/* Runs until a bound is reached. Fails with ERROR_CANCELLED if the user stops it. */
bool search_run(Search *search, const SearchHooks *hooks, GError **error);
