/* `farm worker`: runs what a controller hands out. */
#pragma once

#include "jobs/job.h"
#include "workers/remote/link.h"

typedef struct {
    Controller controller;
    const char *name;
    int slots;
    unsigned archs[ENGINE_COUNT]; /* For each engine, a bit for each architecture that it offers. */
    bool builds;
    GStrv pass_env;     /* The names of variables that builds get, besides the basic ones. */
    int64_t cache_size; /* In bytes, for what it fetches. */
    Micros patience; /* It gives up on a controller that is out of reach this long; 0 for never. */
} WorkerSpec;

/* Once DRAIN is triggered it finishes the runs that have started, delivers their results and
 * returns. */
bool worker_run(const WorkerSpec *spec, const char *scratch, Cancel *drain, GError **error);
