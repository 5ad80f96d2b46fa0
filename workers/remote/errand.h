/* Runs a build command for the controller. */
#pragma once

#include "workers/remote/depot.h"

/* ERRAND is {lease, argv, env, folder, timeout, inputs: {path: hash}, out, cache}, in the
 * controller's paths. It runs in SCRATCH, on copies of its inputs, and what it makes is sent back
 * with its log. */
bool errand_run(const json_t *errand, Depot *depot, Link *link, const char *scratch, Cancel *cancel,
                GError **error);
