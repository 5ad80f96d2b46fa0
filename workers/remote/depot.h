/* A worker's copies of jobs and their files. Files are kept by hash in the user's cache, where all
 * workers on a host share them. Thread-safe. */
#pragma once

#include "jobs/job.h"
#include "workers/remote/link.h"

typedef struct Depot Depot;

Depot *depot_new(const Controller *controller);
void depot_free(Depot *depot);

/* The job with this key, with its files on this host. SESSION tells one controller process from the
 * next, whose files may differ. */
Job *depot_job(Depot *depot, const char *session, const char *key, Cancel *cancel, GError **error);

/* The folder that HASH names. */
char *depot_content(Depot *depot, const Hash *hash, Cancel *cancel, GError **error);
