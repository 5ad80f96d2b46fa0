/* The totals of one command's runs. The caller makes one call at a time, except that
 * summary_show_progress() may overlap summary_add(). */
#pragma once

#include "controller/model/cluster.h"
#include "controller/run/loop.h"
#include "controller/stalls/coverage.h"

/* The totals at one moment, kept until the runs in them are stored and may be shown. */
typedef struct {
    RunCounts counts;
    guint clusters;
    GArray *unannounced; /* ClusterId */
} SummarySnapshot;

typedef struct {
    Farm *farm;
    Micros started; /* By clock_now(). */
    Micros ended;   /* 0 while it goes on. */
    RunCounts counts;
    int64_t quarantined; /* Failures of quarantined tests; they are in `failed` too. */
    Micros cpu;
    Coverage coverage;
    bool lacks_library; /* A program could not start, for want of a library that the image lacks. */
    GHashTable *clusters; /* The failures of each, by ClusterId. */
    GHashTable *untested; /* Each reason for which a run tested nothing, and where. */
    GArray *unannounced;  /* ClusterId: first seen since the last snapshot. */
    SummarySnapshot snapshot;
} Summary;

Summary *summary_new(Farm *farm);
void summary_free(Summary *summary);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Summary, summary_free)

/* True if the run showed a cluster for the first time in this summary. */
bool summary_add(Summary *summary, const Target *target, const RunCompletion *completion);

/* Notes the totals for summary_show_progress(). It is quick. */
void summary_snapshot(Summary *summary);

/* Announces the new clusters of the last snapshot, and shows its counts, followed by MORE unless
 * that is NULL. It reads the store and writes a file. */
void summary_show_progress(Summary *summary, const char *more);

/* Stops its clock, and makes the last announcements. */
void summary_end(Summary *summary);
Micros summary_elapsed(const Summary *summary);

typedef struct {
    ClusterSummary cluster; /* Its count is of this command's failures alone. */
    bool is_new;
} SeenCluster;
DECLARE_STRUCT_TYPE(SeenCluster, seen_cluster)

/* Runs that tested nothing, all for one reason. */
typedef struct {
    char *reason;
    Outcome outcome;
    int64_t runs;
    GStrv cells;
} UntestedRuns;
DECLARE_STRUCT_TYPE(UntestedRuns, untested_runs)

/* What run, hunt and repro end with. */
typedef struct {
    RunCounts counts;
    GPtrArray *clusters;   /* SeenCluster, the most frequent first. */
    GPtrArray *not_tested; /* UntestedRuns */
    Coverage coverage;
    double seconds;
    double cpu_seconds;
} SummaryReport;
DECLARE_STRUCT_TYPE(SummaryReport, summary_report)

SummaryReport *summary_report(const Summary *summary, GError **error);
