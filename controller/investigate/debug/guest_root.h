/* A folder of links that shows a debugger a job's files where the guest sees them. */
#pragma once

#include <stdbool.h>

#include "jobs/job.h"

/* ROOT must not exist. */
bool guest_root_make(const Job *job, const char *root, GError **error);
