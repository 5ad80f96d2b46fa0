/* Records runs, and gives failures back. */
#pragma once

#include "base/cancel.h"
#include "controller/store/store.h"
#include "workers/run_report.h"

/* A finished or imported run. */
typedef struct {
    CellId cell;
    Arch arch;
    CommitId commit;
    WorkerId worker;
    Micros finished;
    const char *test;    /* Names a failure that left nothing better. May be NULL. */
    const RunSpec *spec; /* Its job is NULL for an imported result. */
    const RunReport *report;
} RunRecord;

/* Stores it, with the artifacts that are worth keeping, and appends each failure's ClusterId to
 * CLUSTERS, which may be NULL. A pass may wait in memory until store_flush(). With WAIT_FOR_ROOM,
 * it waits for room on a full disk until that is cancelled. */
bool store_record(Store *store, const RunRecord *record, GArray *clusters, Cancel *wait_for_room,
                  GError **error);
bool store_flush(Store *store, GError **error);

/* The parts of store_record(), for runs whose files are not at hand yet. */
typedef struct {
    GArray *clusters; /* The caller's; may be NULL. */
    RunId run;        /* 0 for a pass. */
    Keep keep;
} Recorded;

bool store_record_facts(Store *store, const RunRecord *record, Recorded *recorded, GError **error);
/* PASSES are RunRecords, and are written at once. */
bool store_record_passes(Store *store, const GPtrArray *passes, GError **error);

/* Keeps it for a day, or for as long as a run refers to it. */
bool store_job(Store *store, const Job *job, GError **error);
/* NULL if there is none with this key. */
Job *store_find_job(Store *store, const char *key);

/* A stored failure, with what it takes to look at it or run it again. */
typedef struct {
    FailureId id;
    RunId run;
    ClusterId cluster;
    CellId cell;
    CommitId commit;
    char *test;
    char *case_name;
    Arch arch;
    char *config;
    char *flavour;
    char *sha;          /* NULL for existing binaries and local builds. */
    char *build_folder; /* Of a local build; otherwise NULL. */
    Outcome outcome;
    Micros finished;
    Micros wall;
    RunSpec *spec; /* As it ran, stalls and all. Its job is NULL for an imported result. */
    GBytes *trace;
    Evidence *evidence;
} StoredFailure;

void stored_failure_free(StoredFailure *failure);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(StoredFailure, stored_failure_free)

/* Whether it is a commit's failure to build, and so has no job. */
bool stored_failure_is_build(const StoredFailure *failure);

StoredFailure *store_failure(Store *store, FailureId id, GError **error);

/* The ClusterIds of the failed cases that have lately been in one run with CLUSTER. */
GArray *store_cases_failing_beside(Store *store, ClusterId cluster, GError **error);

typedef enum {
    PICK_TO_SHOW,  /* The latest with a core, or else the latest of the most detailed. */
    PICK_TO_RERUN, /* The latest in the cell where it comes most often for each second of running.
                    */
} Pick;

/* One of a cluster's failures. */
StoredFailure *store_pick_failure(Store *store, ClusterId cluster, Pick pick, GError **error);

/* Sets FAILURE to the id of the one that PICK_TO_SHOW gives, or to 0 if the cluster has none. */
bool store_cluster_example(Store *store, ClusterId cluster, FailureId *failure, GError **error);

typedef struct {
    ArtifactKind kind;
    char *name;
    Hash hash;
    int64_t size;
} StoredArtifact;

/* The latest run with a kept core among those of FAILURE's cluster, cell and commit; or 0. */
RunId store_run_with_core_like(Store *store, FailureId failure);

/* The StoredArtifacts that are kept for a run. */
GPtrArray *store_artifacts(Store *store, RunId run, GError **error);

/* Keeps a file of a run's that a worker has compressed as base/blobs.h does. PACKED may be empty if
 * the blob is here already; if it is not, that is ERROR_NOT_FOUND. Sets ARTIFACT's size. */
bool store_keep_packed(Store *store, RunId run, StoredArtifact *artifact, GBytes *packed,
                       GError **error);

/* Keeps a report's files, as far as KEEP says. WAIT_FOR_ROOM is as for store_record(). */
bool store_keep_artifacts(Store *store, RunId run, const RunReport *report, Keep keep,
                          Cancel *wait_for_room, GError **error);
