/* Bisections' counts and reports, and what the farm's other runs have to tell them. */
#pragma once

#include "base/clock.h"
#include "controller/model/bisect/counts.h"
#include "controller/model/bisect/report.h"
#include "controller/store/store.h"

typedef int64_t BisectionId;

typedef struct {
    const char *key;
    ClusterId cluster; /* 0 for none. */
    bool fix;
    bool restart;          /* Forget what was found before. */
    bool restart_finished; /* The same, but only if it came to an end. */
} BisectionKey;

/* Finds it, or starts it with SETUP, which is replaced by what it was started with. One that ended
 * without even candidates is started afresh. 0 on error. */
BisectionId store_bisection_open(Store *store, const BisectionKey *key, json_t **setup,
                                 GError **error);

bool store_bisection_add(Store *store, BisectionId bisection, const PointCounts *counts,
                         GError **error);

/* Its PointCounts, by series. */
GPtrArray *store_bisection_counts(Store *store, BisectionId bisection, GError **error);

/* Raises an alert if REPORT names a cluster's culprit. */
bool store_bisection_save_report(Store *store, BisectionId bisection, const BisectionReport *report,
                                 GError **error);

/* Fills FOUND, which starts zeroed, for CLUSTER and the clusters merged into it. Of several
 * reports, one that names a commit is preferred, and then the newest. */
bool store_cluster_bisections(Store *store, ClusterId cluster, ClusterBisections *found,
                              GError **error);

/* Sets the same in INTO, as JSON. */
bool store_bisection_describe(Store *store, ClusterId cluster, json_t *into, GError **error);

/* A cell's search runs as PointCounts of hits and passes, for a bounded number of commits. Runs
 * with stalls are one series and runs without another. */
GPtrArray *store_bisection_head_start(Store *store, ClusterId cluster, CellId cell, GError **error);

/* {"commit", "revisions"} of the newest commit on which a search or repro run of CELL showed
 * CLUSTER; empty if there is none. */
json_t *store_bisection_last_failing(Store *store, ClusterId cluster, CellId cell, GError **error);

/* [{"cluster", "runs", "failure"}] for each cluster that runs of CELL on COMMIT have shown
 * since the wall-clock time SINCE. */
json_t *store_bisection_sightings(Store *store, CellId cell, CommitId commit, Micros since,
                                  GError **error);

/* [{"cluster"}] for the open clusters seen on the branch whose culprit is still to be looked for,
 * least worked on first. */
json_t *store_bisections_due(Store *store, Micros budget, GError **error);

/* Whether a search for the fix of what failed on the commit FAILING has ended, or used BUDGET. */
bool store_fix_search_is_over(Store *store, ClusterId cluster, const char *failing, Micros budget);
