/* Fetches jobs and their files from the controller, and keeps the files on the shelf. Thread-safe.
 */
#pragma once

#include "workers/remote/shelf.h"
#include "workers/remote/worker.h"

typedef struct Depot Depot;

/* SPEC must outlive it. */
Depot *depot_new(const WorkerSpec *spec);
void depot_free(Depot *depot);

/* The job with this key, with its files on this host and in HOLD. SESSION tells one controller
 * process from the next, whose files may differ. */
Job *depot_job(Depot *depot, const char *session, const char *key, Hold *hold, Cancel *cancel,
               GError **error);

/* The folder that HASH names, likewise. */
char *depot_content(Depot *depot, const Hash *hash, Hold *hold, Cancel *cancel, GError **error);
