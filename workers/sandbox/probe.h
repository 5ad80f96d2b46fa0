/* Whether this host can run a job in the sandbox, and what is lost if so. */
#pragma once

#include "workers/runner.h"

bool sandbox_probe(const Job *job, Abilities *abilities, Cancel *cancel, GError **error);
