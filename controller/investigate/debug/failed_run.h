/* An exact run in which a cluster's failure happens, ready to be replayed. */
#pragma once

#include "controller/investigate/repro_source.h"
#include "controller/stalls/script.h"
#include "workers/debug/timeline.h"

typedef struct {
    RunSpec *spec;
    SteeredRun *steered;
    RunReport *report;
    const Evidence *evidence; /* In the report: of the failure that is the cluster's. */
    bool has_kept_binaries;   /* Its program had changed, so those kept with a core are used. */
} FailedExactRun;

/* Of the failure at that index of REPORT. NULL if the run left no trace. */
FailedExactRun *failed_run_new(const RunSpec *spec, const RunReport *report, guint failure);
void failed_run_free(FailedExactRun *run);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(FailedExactRun, failed_run_free)

/* The key of EVIDENCE's signature; "" if it has none. */
char *failed_run_signature(const Evidence *evidence);

/* These two make runs that are not stored. They use new folders in SCRATCH, which must outlive the
 * result. NULL if no run failed in the expected way. */

/* It is to fail with SIGNATURE, or to be the run with HASH. */
FailedExactRun *failed_run_make(const RunSpec *spec, const char *signature, uint64_t hash,
                                const char *scratch, Cancel *cancel);
/* Of SOURCE's recipe, or if that has no plan, of its seed with threads that take turns. It is made
 * on TARGET, or with NULL on the job that was stored. */
FailedExactRun *failed_run_repeat(Store *store, const ReproSource *source, const Target *target,
                                  const char *scratch, Cancel *cancel);

RecordedRun failed_run_recorded(const FailedExactRun *run);
/* RUN must outlive it. SCRATCH is as above. */
Timeline *failed_run_timeline(const FailedExactRun *run, const char *scratch, Cancel *cancel,
                              GError **error);
