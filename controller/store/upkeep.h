/* What cleaning, checking and backing up need of the store. */
#pragma once

#include "base/cancel.h"
#include "base/files.h"
#include "controller/store/store.h"
#include "workers/run_report.h"

/* Keeps blobs from being swept until it is closed: held from storing a blob to referring to it. */
Fd store_hold_blobs(Store *store);

/* The sweeper's side: waits until nobody holds them. -1 if it is cancelled. */
Fd store_claim_blobs(Store *store, Cancel *cancel);

typedef struct {
    int first_logs; /* For each cluster. */
    int latest_logs;
    int first_cores;   /* For each cluster and architecture, beside the latest. */
    bool closed_cores; /* Fixed and ignored clusters keep their cores. */
    bool own_evidence; /* A failure that loses its log keeps its stacks; otherwise one failure of
                          its signature stands for it. */
    int build_logs;    /* The latest. */
} Retention;

/* What a Retention would drop. */
typedef struct {
    GHashTable *core_runs; /* Sets of RunId. */
    GHashTable *log_runs;
    int64_t last_build; /* The builds up to this one lose their logs, */
    int64_t build_logs; /* which are this many. */
    int64_t bytes;      /* Roughly, in the database. */
} Surplus;

Surplus *store_surplus(Store *store, const Retention *retention, GError **error);
void surplus_free(Surplus *surplus);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Surplus, surplus_free)

/* Drops the records, a few at a time so that a running farm is not held up. The blobs stay until
 * they are swept. */
bool store_drop_surplus(Store *store, const Retention *retention, const Surplus *surplus,
                        Cancel *cancel, GError **error);

/* The runs that did not fail and finished before some moment, less the farm's very last run. */
typedef struct {
    Micros first;
    Micros before;
    int64_t count;
    int64_t bytes; /* Roughly. */
} OldPasses;

bool store_old_passes(Store *store, Micros before, OldPasses *passes, GError **error);

/* Drops their rows, likewise. They stay in every rate and report. */
bool store_fold_passes(Store *store, const OldPasses *passes, Cancel *cancel, GError **error);

/* Gives the pages of what was dropped back to the filesystem. */
bool store_compact(Store *store, Cancel *cancel, GError **error);

/* Whether a run whose core is kept used the entry KEY of the build cache. */
bool store_has_core_from_build(Store *store, const char *key);

/* Whether anything but SURPLUS, which may be NULL, refers to a blob. True if it cannot tell. */
bool store_needs_blob(Store *store, const Hash *hash, const Surplus *surplus);

/* Calls VISIT once for every blob that is referred to, with a phrase that says what it is. */
typedef bool (*BlobVisitor)(const Hash *hash, const char *what, void *data, GError **error);
bool store_each_blob(Store *store, BlobVisitor visit, void *data, GError **error);

/* Forgets every reference to a blob that is lost. */
bool store_forget_blob(Store *store, const Hash *hash, GError **error);

/* Adds a sentence to PROBLEMS for each fault in the database itself, or in its sums. */
bool store_verify(Store *store, GPtrArray *problems, Cancel *cancel, GError **error);

/* Writes the database, as it stands at one moment, to a new file. Others may go on writing. */
bool store_copy(Store *store, const char *path, Cancel *cancel, GError **error);
