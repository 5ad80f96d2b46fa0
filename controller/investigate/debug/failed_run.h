/* An exact run in which a cluster's failure happens, ready to be replayed. */
#pragma once

#include "controller/investigate/steering.h"
#include "controller/stalls/script.h"
#include "workers/debug/timeline.h"

typedef struct {
    RunSpec *spec;
    SteeredRun *steered;
    RunReport *report;
    const Evidence *evidence; /* In the report: of the failure that is the cluster's. */
} FailedExactRun;

typedef struct {
    Target *target;
    const ReproSource *source;
    int64_t runs; /* It gives up after this many, */
    Micros time;  /* or after this long, unless that is 0. */
} FailedRunSearch;

/* Makes the recipe's run. If that passes, or there is none because only plain runs have failed, it
 * searches near the failure. ERROR_NOT_FOUND if no run shows the cluster. */
FailedExactRun *failed_run_find(Farm *farm, const FailedRunSearch *search, Cancel *cancel,
                                GError **error);
void failed_run_free(FailedExactRun *run);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FailedExactRun, failed_run_free)

/* RUN must outlive it. */
Timeline *failed_run_timeline(Farm *farm, const FailedExactRun *run, Cancel *cancel,
                              GError **error);
