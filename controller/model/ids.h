/* The ids that the store gives out. 0 is never one. */
#pragma once

#include <stdint.h>

#include "triage/signature/clusterer.h" /* ClusterId */

typedef int64_t CellId;
typedef int64_t CommitId;
typedef int64_t WorkerId;
typedef int64_t RunId;
typedef int64_t FailureId;

enum {
    COMMIT_NONE = 1, /* Existing binaries. */
    WORKER_LOCAL = 1,
};
