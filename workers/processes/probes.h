/* A *probe* is a command that a script can do without, as in `gdb --version` or `tput bold ||
 * true`. If the image lacks it, the run has still tested what it was meant to. */
#pragma once

#include "workers/processes/process_list.h"

/* Whether SCRIPT uses PROGRAM, and only in probes. SCRIPT is the name that a top-level shell gives
 * itself in its messages. */
bool probes_are_only_uses(const Job *job, const ProcessList *processes, const char *script,
                          const char *program);
