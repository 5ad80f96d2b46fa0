/* Runs a build command for the controller. */
#pragma once

#include "workers/remote/fetcher.h"

/* What the worker lends to a build. */
typedef struct {
    Fetcher *fetcher;
    ControllerClient *client;
    const char *scratch;
    const WorkerSpec *spec;
} BuildHost;

/* Runs BUILD in the scratch folder, on copies of its inputs, and sends back its output and log. */
bool build_task_run(const WireBuild *build, const BuildHost *host, Cancel *cancel, GError **error);
