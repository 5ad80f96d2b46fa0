/* Whether a cluster is real or the emulator's doing, as told by retrying it on a second engine. */
#pragma once

#include "base/hash.h"
#include "base/struct_type.h"
#include "jobs/job.h"

typedef struct {
    Hash job;          /* The key of the job on the second engine. */
    char *cell;        /* Its name. */
    EngineKind engine; /* The second one. */
    int64_t hits;
    int64_t passes;
    int64_t others;
    /* Runs of the same job on the first engine, without stalls. */
    int64_t control_hits;
    int64_t control_runs;
    bool finished;
    char *problem; /* Why it could not be retried; otherwise NULL. */
} CrossCheck;
DECLARE_STRUCT_TYPE(CrossCheck, cross_check)

/* Whether it passed so often on the second engine that it cannot be there. */
bool cross_check_is_emulation_only(const CrossCheck *check);

/* Whether being seen on ENGINES (a bit for each) shows that it is real, with no retry. */
bool cross_check_engines_confirm(unsigned engines);

typedef enum {
    CROSS_CHECK_CONFIRMED,
    CROSS_CHECK_EMULATION_ONLY,
    CROSS_CHECK_UNKNOWN,
    CROSS_CHECK_VERDICT_COUNT,
} CrossCheckVerdict;

typedef struct {
    CrossCheck *check; /* NULL if it has not been retried. */
    CrossCheckVerdict verdict;
    char *summary; /* Completes "Cluster 3 is ...". */
} CrossCheckResult;
DECLARE_STRUCT_TYPE(CrossCheckResult, cross_check_result)

/* For a cluster that this farm has seen on ENGINES. Takes CHECK, which may be NULL. One that
 * NEEDS_REORDERING depends on the processor, so no number of passes clears it. */
CrossCheckResult *cross_check_result_new(unsigned engines, CrossCheck *check,
                                         bool needs_reordering);
