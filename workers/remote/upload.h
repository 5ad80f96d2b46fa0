/* Sends the controller the files of a run that it wants. */
#pragma once

#include "workers/remote/client.h"
#include "workers/run_report.h"

/* Sends those of REPORT's artifacts that KEEP covers. SCRATCH is a folder to compress in. */
bool upload_artifacts(ControllerClient *client, int64_t run, Keep keep, const RunReport *report,
                      const char *scratch, Cancel *cancel, GError **error);
