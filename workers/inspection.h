/* Looks behind a run's exit status, at what happened in each of its processes. The judge sees only
 * how the first one ended, so on its own it would pass `./crashes | cat`. */
#pragma once

#include "workers/failure_evidence.h"
#include "workers/processes/death_tests.h"

/* What the inspections of one job share. */
typedef struct Inspector Inspector;

/* JOB must outlive it. */
Inspector *inspector_new(const Job *job, GError **error);
void inspector_free(Inspector *inspector);

typedef struct Inspection Inspection;

/* Ends EXECUTION as untested if its sanitizer could not work. All three must outlive the result. */
Inspection *inspection_new(const Inspector *inspector, Execution *execution, GBytes *output);
void inspection_free(Inspection *inspection);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Inspection, inspection_free)

/* Its Crashes, for death_tests_mark(). */
GPtrArray *inspection_crashes(const Inspection *inspection);

/* Whether all that went wrong is in children, and so may turn out to be death tests. */
bool inspection_blames_children(const Inspection *inspection);

/* The core that best explains a failure, leaving out expected crashes; NULL if there is none. */
const char *inspection_core(const Inspection *inspection);

/* Whether inspection_revise() needs the run's log formats, even for a pass. */
bool inspection_needs_formats(const Inspection *inspection);

/* Turns a pass that hid a failure, or did not test its config, into what it really was, and a
 * failure for want of one of the image's tools into an infra error. Sets in RUN where the evidence
 * is. */
void inspection_revise(const Inspection *inspection, uint64_t seed, Judgement *judgement,
                       FailedRun *run);
