#pragma once

#include "base/cancel.h"
#include "base/struct_type.h"
#include "controller/store/store.h"

typedef struct {
    int64_t failures;
    int64_t signatures;
    int64_t moved; /* The failures that are now in another cluster. */
    int64_t clusters;
} ReclusterResult;
DECLARE_STRUCT_TYPE(ReclusterResult, recluster_result)

/* Makes every signature again from its stored evidence, and groups them afresh. A cluster that
 * someone has edited keeps all its failures. Any other keeps its id with the most of its failures,
 * or comes to stand for the cluster that they joined. */
ReclusterResult *store_recluster(Store *store, Cancel *cancel, GError **error);
