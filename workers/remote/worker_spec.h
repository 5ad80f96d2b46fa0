/* How a remote worker was asked to work: the options of `farm worker`. */
#pragma once

#include "jobs/job.h"
#include "workers/remote/client.h"

typedef struct {
    ControllerAddress controller;
    const char *name;
    int slots;
    unsigned archs[ENGINE_COUNT]; /* For each engine, a bit for each architecture that it offers. */
    bool builds;
    GStrv pass_env;       /* The names of variables that builds get, besides the basic ones. */
    int64_t cache_size;   /* In bytes, for what it fetches. */
    Micros give_up_after; /* It gives up on a controller that is out of reach this long; 0 for
                             never. */
} WorkerSpec;
