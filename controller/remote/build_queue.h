/* Builds that wait for a worker, or are out with one. Thread-safe. */
#pragma once

#include "controller/remote/packer.h"
#include "jobs/build/remote_build.h"
#include "workers/remote/sync.h"

typedef struct BuildQueue BuildQueue;

BuildQueue *build_queue_new(Packer *packer, const char *scratch);
void build_queue_free(BuildQueue *build_queue);

/* For the builder. It waits until a worker has run the build. */
const RemoteBuildRunner *build_queue_runner(BuildQueue *build_queue);

/* Gives LEASE to a build that is waiting for a worker, and describes it. NULL if there is none. */
WireBuild *build_queue_take(BuildQueue *build_queue, LeaseId lease);

/* Whether the builder is still waiting for the build that has LEASE. */
bool build_queue_is_wanted(BuildQueue *build_queue, LeaseId lease);

/* Puts the build back in the queue for another worker, unless it has been delivered. */
void build_queue_release(BuildQueue *build_queue, LeaseId lease);

/* TARBALL holds `out` and `log`. */
bool build_queue_deliver(BuildQueue *build_queue, const WireBuildResult *result, GBytes *tarball,
                         GError **error);
