/* What is known of whether a cluster is the emulator's doing. */
#pragma once

#include "base/hash.h"
#include "controller/store/store.h"
#include "jobs/job.h"

typedef struct {
    Hash job;          /* The key of the job on the second engine. */
    EngineKind engine; /* The second one. */
    int64_t hits;
    int64_t passes;
    int64_t others;
    /* Runs of the same job on the first engine, without stalls. */
    int64_t control_hits;
    int64_t control_runs;
    bool finished;
} CrossCheck;

/* Fills in CHECK's counts if there are some for its job. */
bool store_cross_check_load(Store *store, ClusterId cluster, CrossCheck *check, GError **error);

/* PROBLEM may be NULL. A check that confirmed the cluster is never replaced by one that did not. */
bool store_cross_check_save(Store *store, ClusterId cluster, const CrossCheck *check,
                            const char *cell, const char *problem, GError **error);

/* The ClusterIds, most frequent first, that are open, were seen after SINCE, and await a check. */
GArray *store_cross_checks_due(Store *store, Micros since, GError **error);

/* The failure to retry: on one of ARCHS (a bit for each) if there is one, and the latest. 0 if this
 * farm ran none. */
bool store_cross_check_pick(Store *store, ClusterId cluster, unsigned archs, FailureId *failure,
                            GError **error);

/* Whether so many passes on the second engine show that it is not there. */
bool cross_check_acquits(const CrossCheck *check);

/* Sets INTO's "cross_check": {"verdict": "confirmed", "emulation-only" or "unknown", "summary"},
 * and the counts if there was a retry. */
bool store_cross_check_describe(Store *store, ClusterId cluster, json_t *into, GError **error);
