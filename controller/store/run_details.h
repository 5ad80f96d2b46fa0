/* Stored runs, as the dashboard lists and describes them. */
#pragma once

#include "base/struct_type.h"
#include "controller/model/rates/query.h"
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
    char *commit;      /* Empty for existing binaries and local builds. */
    FailureId failure; /* These two only in a list of failures. */
    char *case_name;   /* May be NULL. */
} RunSummary;
DECLARE_STRUCT_TYPE(RunSummary, run_summary)

/* Part of a list. Search runs come first, since they are what the rates count, and then the latest.
 */
typedef struct {
    GPtrArray *runs; /* RunSummary */
    int64_t total;
} RunList;
DECLARE_STRUCT_TYPE(RunList, run_list)

/* The runs that QUERY's filters keep and that did not pass, from its offset up to its limit. If it
 * has a cluster, there is an item for each of that cluster's failures instead. */
RunList *store_list_runs(Store *store, const RateQuery *query, GError **error);

typedef struct {
    FailureId failure;
    ClusterId cluster;
    char *title;      /* The cluster's. */
    char *case_name;  /* May be NULL. */
    int64_t log_line; /* Where it starts in the log; 0 if the log does not show it. */
} ClusteredFailure;
DECLARE_STRUCT_TYPE(ClusteredFailure, clustered_failure)

/* What is known only of a run that this farm made. */
typedef struct {
    EngineKind engine;
    bool warm;
    uint64_t seed;
    Micros wall;
    Micros cpu;
} RunExecution;
DECLARE_STRUCT_TYPE(RunExecution, run_execution)

typedef struct {
    RunSummary summary;
    char *subject; /* Of the commit. May be NULL. */
    char *worker;
    bool imported;
    RunExecution *execution; /* NULL if it was imported, or is a failed build. */
    GPtrArray *failures;     /* ClusteredFailure */
} RunDetails;
DECLARE_STRUCT_TYPE(RunDetails, run_details)

/* ERROR_NOT_FOUND if the run is not kept. */
RunDetails *store_run_details(Store *store, RunId run, GError **error);
