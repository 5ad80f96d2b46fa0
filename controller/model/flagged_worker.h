#pragma once

#include "base/struct_type.h"

/* A worker that fails where others pass. Its runs are kept out of the rates. */
typedef struct {
    char *worker;
    char *since; /* "2027-01-31" */
    char *reason;
} FlaggedWorker;
DECLARE_STRUCT_TYPE(FlaggedWorker, flagged_worker)
