/* Stored runs, as the dashboard lists and describes them. */
#pragma once

#include "base/struct_type.h"
#include "controller/store/store.h"
#include "jobs/run.h"

typedef struct {
    RunId id;
    char *test;
    Arch arch;
    char *config;
    char *flavour;
    Outcome outcome;
    char *reason; /* May be NULL. */
    Purpose purpose;
    bool stalls;
    Micros finished;
    char *commit; /* Empty for existing binaries and local builds. */
} RunSummary;
DECLARE_STRUCT_TYPE(RunSummary, run_summary)

/* The RunSummary of the latest few runs that showed CLUSTER. */
GPtrArray *store_cluster_runs(Store *store, ClusterId cluster, GError **error);

/* The RunSummary of the latest few runs of TEST that did not pass. */
GPtrArray *store_test_runs(Store *store, const char *test, GError **error);

typedef struct {
    ClusterId cluster;
    char *title;      /* The cluster's. */
    char *case_name;  /* May be NULL. */
    int64_t log_line; /* Where it starts in the log; 0 if the log does not show it. */
} ClusteredFailure;
DECLARE_STRUCT_TYPE(ClusteredFailure, clustered_failure)

typedef struct {
    RunSummary summary;
    char *subject; /* Of the commit. May be NULL. */
    char *worker;
    EngineKind engine;
    bool warm;
    uint64_t seed;
    Micros wall;
    Micros cpu;
    GPtrArray *failures; /* ClusteredFailure */
} RunDetails;
DECLARE_STRUCT_TYPE(RunDetails, run_details)

/* ERROR_NOT_FOUND if the run is not kept. */
RunDetails *store_run_details(Store *store, RunId run, GError **error);
