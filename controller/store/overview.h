/* The farm-wide figures of the dashboard's first page and of the metrics. */
#pragma once

#include "base/struct_type.h"
#include "controller/store/store.h"
#include "jobs/run.h"

typedef struct {
    char *commit;
    Arch arch;
    char *flavour;
} BrokenBuild;
DECLARE_STRUCT_TYPE(BrokenBuild, broken_build)

/* All the runs that were made for one purpose. */
typedef struct {
    Purpose purpose;
    int64_t passed;
    int64_t failed;
    int64_t skipped;
    int64_t infra;
    Micros cpu;
} PurposeTotals;
DECLARE_STRUCT_TYPE(PurposeTotals, purpose_totals)

typedef struct {
    int day; /* The latest with a run that counts in the rates. */
    Micros last_run;
    int64_t open_clusters;
    char *branch_folder; /* The repository, if it is on this machine. */
    char *branch_ref;
    GPtrArray *broken_builds; /* BrokenBuild, of the tip that was last fetched. */
    GPtrArray *totals;        /* PurposeTotals */
} FarmFigures;
DECLARE_STRUCT_TYPE(FarmFigures, farm_figures)

FarmFigures *store_farm_figures(Store *store, GError **error);
