/* Copies out of a machine the files of a run that are needed to judge it. */
#pragma once

#include "workers/engine/execution.h"
#include "workers/sandbox/agent_link.h"

/* Puts them at their own paths in FOLDER, which is emptied first, and makes that EXECUTION's root.
 */
bool copy_out_files(AgentLink *link, const Job *job, bool exited_well, Execution *execution,
                    const char *folder, Cancel *cancel, GError **error);
