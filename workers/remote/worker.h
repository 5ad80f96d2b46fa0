/* `farm worker`: runs what a controller hands out. */
#pragma once

#include "workers/remote/worker_spec.h"

/* Once DRAIN is triggered it finishes the runs that have started, delivers their results and
 * returns. */
bool worker_run(const WorkerSpec *spec, const char *scratch, Cancel *drain, GError **error);
