/* Fetches jobs and their files from the controller, and keeps the files in the content cache.
 * Thread-safe. */
#pragma once

#include "workers/remote/content_cache.h"
#include "workers/remote/worker_spec.h"

typedef struct Fetcher Fetcher;

/* SPEC must outlive it. */
Fetcher *fetcher_new(const WorkerSpec *spec);
void fetcher_free(Fetcher *fetcher);

/* The job with this key. Its files are fetched to this host, and pinned in PINS. CONTROLLER is the
 * controller's instance, since the files may have changed when that restarts. */
Job *fetcher_job(Fetcher *fetcher, const char *controller, const char *key, CachePins *pins,
                 Cancel *cancel, GError **error);

/* Fetches and pins the folder that HASH names, and gives its path. */
char *fetcher_content(Fetcher *fetcher, const Hash *hash, CachePins *pins, Cancel *cancel,
                      GError **error);
