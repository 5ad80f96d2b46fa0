/* The runs that a remote worker has in hand, from their lease to their result's acknowledgement. It
 * is the work source of the worker's slots, and is emptied and filled by its conversation with the
 * controller. Thread-safe. */
#pragma once

#include "workers/remote/fetcher.h"
#include "workers/slots.h"

typedef struct Leases Leases;

/* Starts the slots. They, uploads and builds work in SCRATCH. SPEC must outlive it. */
Leases *leases_new(const WorkerSpec *spec, const char *scratch, GError **error);

/* Ends the slots and cancels what is left. */
void leases_free(Leases *leases);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Leases, leases_free)

/* Adds results, holding, uploading, want, want_build and wait to a sync request. With LEAVING,
 * gives back what has not started and wants no more. True if nothing at all is in hand. */
bool leases_describe(Leases *leases, json_t *request, bool leaving);

/* Takes in the answer to that request. */
void leases_settle(Leases *leases, const json_t *request, const json_t *answer);

/* Returns when it is time for the next sync. */
void leases_await(Leases *leases);
