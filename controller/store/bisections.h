/* Bisections' counts and reports, and what the farm's other runs have to tell them. */
#pragma once

#include "base/clock.h"
#include "controller/model/bisect/counts.h"
#include "controller/model/bisect/report.h"
#include "controller/store/store.h"

typedef int64_t BisectionId;

/* Which bisection to open, and whether to start it again. */
typedef struct {
    const char *key;   /* Equal keys ask the same question. */
    ClusterId cluster; /* 0 for none. */
    bool fix;
    bool restart;          /* Forget what was found before. */
    bool restart_finished; /* The same, but only if it came to an end. */
} BisectionKey;

/* What was chosen when a cluster's bisection began. It is kept, so that the bisection resumes on
 * the same commits even if the branch has moved. */
typedef struct {
    FailureId failure; /* The failure whose cell is run. */
    char *older;       /* The commit at the older end; NULL if none is known. */
    GStrv newer;       /* The commit of each repository at the newer end. */
} BisectionSetup;
DECLARE_STRUCT_TYPE(BisectionSetup, bisection_setup)

/* Finds the bisection, or starts it with SETUP, which is NULL for a command or a knob. If it is
 * found, SETUP is replaced by the stored one. One that ended with no culprit and no candidates is
 * started again. 0 on error. */
BisectionId store_bisection_open(Store *store, const BisectionKey *key, BisectionSetup *setup,
                                 GError **error);

/* Adds COUNTS to those that are stored for its point, series and phase. */
bool store_bisection_add(Store *store, BisectionId bisection, const PointCounts *counts,
                         GError **error);

/* Its PointCounts, sorted by series. */
GPtrArray *store_bisection_counts(Store *store, BisectionId bisection, GError **error);

/* Raises an alert if REPORT names a cluster's culprit. */
bool store_bisection_save_report(Store *store, BisectionId bisection, const BisectionReport *report,
                                 GError **error);

/* Fills FOUND, which starts zeroed, from the bisections of CLUSTER's failures. Of several
 * reports, one that names a commit is preferred, and then the newest. */
bool store_cluster_bisections(Store *store, ClusterId cluster, ClusterBisections *found,
                              GError **error);

/* What the search runs of CELL already say about CLUSTER, as PointCounts for a bounded number of
 * commits. Runs with stalls are one series, and runs without are another. */
GPtrArray *store_bisection_search_counts(Store *store, ClusterId cluster, CellId cell,
                                         GError **error);

typedef struct {
    char *sha;
    char *revisions; /* Of the other repositories in its build: "NAME=SHA ...". May be NULL. */
} FailingCommit;
DECLARE_STRUCT_TYPE(FailingCommit, failing_commit)

/* The newest commit on which a search or repro run of CELL showed CLUSTER. If there is none, FOUND
 * is left as it is. */
bool store_bisection_last_failing(Store *store, ClusterId cluster, CellId cell,
                                  FailingCommit *found, GError **error);

typedef struct {
    ClusterId cluster;
    int64_t runs;      /* That showed it. */
    FailureId failure; /* The newest. */
} ClusterSighting;
DECLARE_STRUCT_TYPE(ClusterSighting, cluster_sighting)

/* A ClusterSighting for each cluster that runs of CELL on COMMIT have shown since the wall-clock
 * time SINCE. */
GPtrArray *store_bisection_sightings(Store *store, CellId cell, CommitId commit, Micros since,
                                     GError **error);

/* The ClusterIds of the open clusters seen on the branch whose bisection has neither ended nor used
 * BUDGET. Those that have had the least time come first. */
GArray *store_bisections_due(Store *store, Micros budget, GError **error);

/* Whether a search for the fix of what failed on the commit FAILING has ended, or used BUDGET. */
bool store_fix_search_is_over(Store *store, ClusterId cluster, const char *failing, Micros budget);
