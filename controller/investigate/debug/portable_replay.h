/* A replay that needs no farm, build or image, in a folder of an export:
 *
 *   run.json  the job, seed and plan, how the run is to fail, and the writes that led to that
 *   root/     the files that the run uses, and the debug files and source that were asked for */
#pragma once

#include "controller/investigate/debug/failed_run.h"

#define PORTABLE_REPLAY "replay" /* The folder's name. */

/* Makes FOLDER, and checks that the run fails from it in the same way. EXTRA has more guest paths.
 * SCRATCH is as for failed_run_make(). */
bool portable_replay_write(const FailedExactRun *run, GPtrArray *writes, const GPtrArray *extra,
                           const char *folder, const char *scratch, Cancel *cancel, GError **error);

/* Makes its run. Whatever FOLDER says, that sees none of this host's files or variables.
 * Sets WRITES to the failure's LastWrites. */
FailedExactRun *portable_replay_run(const char *folder, GPtrArray **writes, const char *scratch,
                                    Cancel *cancel, GError **error);
