/* The program and libraries that were kept with a core, for a replay whose own have changed. */
#pragma once

#include "controller/store/runs.h"

/* JOB, with those of FAILURE's kept files that differ from its own. If FAILURE has none, they are
 * those of another failure of its cluster, on the same build. They are unpacked in SCRATCH. NULL if
 * none differs. */
Job *kept_binaries_restore(Store *store, const StoredFailure *failure, const Job *job,
                           const char *scratch);
