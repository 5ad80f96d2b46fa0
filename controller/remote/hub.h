/* The controller's side of the worker protocol (workers/remote/wire.h). It has a Peer for each
 * connected worker. Any thread may call it. */
#pragma once

#include "controller/remote/build_queue.h"
#include "controller/run/farm.h"

typedef struct Hub Hub;

/* From now on, FARM's builds may go to workers too. */
Hub *hub_start(Farm *farm);

/* Waits for the logs and cores that workers have been asked for. Call it before the server stops.
 */
void hub_await_files(Hub *hub);

/* After the server has stopped. */
void hub_stop(Hub *hub);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Hub, hub_stop)

SyncAnswer *hub_sync(Hub *hub, const SyncRequest *request, GError **error);

/* The job with KEY, ready for wire_job_to_json(). ERROR_NOT_FOUND unless a run of it has been
 * handed out. */
Job *hub_job(Hub *hub, const char *key, bool *cached_image, GError **error);

Packer *hub_packer(Hub *hub);
BuildQueue *hub_build_queue(Hub *hub);
Store *hub_store(Hub *hub);
