/* What going backwards from a failure found. It belongs to that failure, and so to whichever
 * cluster the failure is in. */
#pragma once

#include "controller/model/last_write.h"
#include "controller/store/store.h"

typedef struct {
    FailureId failure;
    const GPtrArray *writes; /* LastWrite. It may be empty. */
    const char *site;        /* Equal for the failures of one corruption. NULL with no writes. */
    bool is_conclusive;      /* The site did harm, and cannot have merely passed it on. */
} LastWrites;

bool store_last_writes_save(Store *store, const LastWrites *found, GError **error);
/* Those of the cluster's latest failure that has any. */
GPtrArray *store_last_writes(Store *store, ClusterId cluster, GError **error);
bool store_last_writes_tried(Store *store, FailureId failure);

/* The first open cluster after AFTER whose recipe has not been tried; 0 if there is none. */
ClusterId store_last_writes_wanted(Store *store, ClusterId after);
/* Another cluster whose site is conclusively that of FAILURE; 0 if there is none. Both are open,
 * and nobody has parted either from another. Sets OWN to FAILURE's cluster. */
ClusterId store_last_writes_twin(Store *store, FailureId failure, ClusterId *own);
