/* The runs and builds that a remote worker holds, from when it is given them until the controller
 * has acknowledged their results. The worker's slots take their runs from here. Thread-safe. */
#pragma once

#include "workers/remote/sync.h"
#include "workers/remote/worker_spec.h"

typedef struct Leases Leases;

/* Starts the slots. They, uploads and builds work in SCRATCH. SPEC must outlive it. */
Leases *leases_new(const WorkerSpec *spec, const char *scratch, GError **error);

/* Ends the slots and cancels what is left. */
void leases_free(Leases *leases);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Leases, leases_free)

/* Adds to REQUEST the results, the leases that are held and the work that is wanted. The results
 * are valid until leases_apply_answer(). If the worker is leaving, it gives back the runs that have
 * not started, and wants no more. True if it holds nothing at all. */
bool leases_fill_request(Leases *leases, SyncRequest *request);

/* Takes the runs and builds out of ANSWER. ACKNOWLEDGED is the number of results in its request. */
void leases_apply_answer(Leases *leases, SyncAnswer *answer, guint acknowledged);

/* Returns when it is time for the next sync. */
void leases_await_sync(Leases *leases);
