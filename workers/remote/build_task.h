/* Runs a build command for the controller. */
#pragma once

#include "workers/remote/fetcher.h"

typedef struct {
    Fetcher *fetcher;
    ControllerClient *client;
    const char *scratch;
    const WorkerSpec *spec;
} BuildHost;

/* ERRAND is {lease, argv, env, folder, timeout, inputs: {path: hash}, out, cache}, in the
 * controller's paths. It runs in the scratch folder, on copies of its inputs, and what it makes is
 * sent back with its log. */
bool build_task_run(const json_t *task, const BuildHost *host, Cancel *cancel, GError **error);
