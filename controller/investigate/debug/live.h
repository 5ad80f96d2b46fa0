/* Runs a cluster's recipe under gdb, and hands gdb to the user at the failure. */
#pragma once

#include "controller/investigate/steering.h"

typedef struct {
    Target *target;
    Steering *steering;
    const StoredFailure *failure;
    int64_t runs;             /* It gives up after this many have passed. */
    const char *const *extra; /* More arguments for gdb, which take effect at the failure. */
} LiveSpec;

/* gdb has this process's terminal. Sets FAILED if it stopped at a failure. */
bool live_debug(Farm *farm, const LiveSpec *spec, bool *failed, GError **error);
