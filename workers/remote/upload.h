/* Sends the controller the files of a run that it wants. */
#pragma once

#include "workers/remote/client.h"
#include "workers/run_report.h"

/* A file that the controller has already is only named. SCRATCH is a folder to compress in. */
bool upload_artifacts(ControllerClient *client, int64_t run, Keep keep, const RunReport *report,
                      const char *scratch, Cancel *cancel, GError **error);
