/* The totals of all that a farm has run. */
#pragma once

#include "controller/model/run_counts.h"
#include "controller/store/store.h"

typedef struct {
    char *sha;
    char *subject;
} LatestCommit;
DECLARE_STRUCT_TYPE(LatestCommit, latest_commit)

/* The cells whose last run tested nothing, all for one reason. */
typedef struct {
    char *reason;
    int64_t cells;
    char *example; /* The name of one. */
} UntestedCells;
DECLARE_STRUCT_TYPE(UntestedCells, untested_cells)

typedef struct {
    RunCounts counts; /* Of search and repro runs. */
    double cpu_seconds;
    int64_t follow_up_runs; /* All others. */
    int64_t cells;
    GPtrArray *states; /* StateCount */
    Micros last_run;
    LatestCommit *commit;  /* NULL if none has been tested. */
    GPtrArray *not_tested; /* UntestedCells, the commonest reasons first. */
} StoreStatus;
DECLARE_STRUCT_TYPE(StoreStatus, store_status)

StoreStatus *store_status(Store *store, GError **error);
