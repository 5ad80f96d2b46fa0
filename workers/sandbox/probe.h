/* Whether this host can run a job in the sandbox, and what is lost if so. */
#pragma once

#include "workers/engine/engine.h"

bool sandbox_probe(const Job *job, EngineFeatures *features, Cancel *cancel, GError **error);
