/* Sends the controller the files of a run that it wants. */
#pragma once

#include "workers/remote/link.h"
#include "workers/report.h"

/* A file that the controller has already is only named. SCRATCH is a folder to compress in. */
bool upload_artifacts(Link *link, int64_t run, Keep keep, const Report *report, const char *scratch,
                      Cancel *cancel, GError **error);
