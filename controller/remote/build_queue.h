/* Builds that wait for a worker, or are out with one. Thread-safe. */
#pragma once

#include "controller/remote/packer.h"
#include "jobs/build/remote_build.h"
#include "workers/remote/wire.h"

typedef struct BuildQueue BuildQueue;

BuildQueue *build_queue_new(Packer *packer, const char *scratch);
void build_queue_free(BuildQueue *build_queue);

/* For the builder. It waits until a worker has run the errand. */
const RemoteBuildRunner *build_queue_runner(BuildQueue *build_queue);

/* The description of one that is waiting, now out under LEASE; or NULL. */
json_t *build_queue_take(BuildQueue *build_queue, LeaseId lease);

/* Whether the builder still waits for the one that is out under LEASE. */
bool build_queue_is_wanted(BuildQueue *build_queue, LeaseId lease);

/* Has it wait for another worker, unless it has been delivered. */
void build_queue_release(BuildQueue *build_queue, LeaseId lease);

/* TARBALL holds `out` and `log`. */
bool build_queue_deliver(BuildQueue *build_queue, LeaseId lease, int status, bool timed_out,
                         GBytes *tarball, GError **error);
