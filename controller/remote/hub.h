/* The controller's side of workers/remote/wire.h. Any thread may call it. */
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

json_t *hub_sync(Hub *hub, const json_t *request, GError **error);

/* ERROR_NOT_FOUND unless a run of it has been handed out. */
json_t *hub_job(Hub *hub, const char *key, GError **error);

Packer *hub_packer(Hub *hub);
BuildQueue *hub_build_queue(Hub *hub);
Store *hub_store(Hub *hub);
