/* Runs a build command for the controller. */
#pragma once

#include "workers/remote/depot.h"

typedef struct {
    Depot *depot;
    Link *link;
    const char *scratch;
    const WorkerSpec *spec;
} Workshop;

/* ERRAND is {lease, argv, env, folder, timeout, inputs: {path: hash}, out, cache}, in the
 * controller's paths. It runs in the scratch folder, on copies of its inputs, and what it makes is
 * sent back with its log. */
bool errand_run(const json_t *errand, const Workshop *workshop, Cancel *cancel, GError **error);
