/* The writes that led to a cluster's failures. */
#pragma once

#include "controller/model/last_write.h"
#include "controller/store/store.h"

/* SITE is NULL if WRITES is empty. */
bool store_last_writes_save(Store *store, FailureId failure, const char *site,
                            const GPtrArray *writes, GError **error);

/* LastWrite, the cause first: those of the cluster's latest failure that has any. */
GPtrArray *store_last_writes(Store *store, ClusterId cluster, GError **error);

/* Whether FAILURE has been looked at, even if nothing was found. */
bool store_last_writes_tried(Store *store, FailureId failure);
