/* Fetches jobs and their files from the controller, and keeps the files on the shelf. Thread-safe.
 */
#pragma once

#include "workers/remote/content_cache.h"
#include "workers/remote/worker_spec.h"

typedef struct Fetcher Fetcher;

/* SPEC must outlive it. */
Fetcher *fetcher_new(const WorkerSpec *spec);
void fetcher_free(Fetcher *fetcher);

/* The job with this key, with its files on this host and in HOLD. SESSION tells one controller
 * process from the next, whose files may differ. */
Job *fetcher_job(Fetcher *fetcher, const char *session, const char *key, CachePins *pins,
                 Cancel *cancel, GError **error);

/* The folder that HASH names, likewise. */
char *fetcher_content(Fetcher *fetcher, const Hash *hash, CachePins *pins, Cancel *cancel,
                      GError **error);
