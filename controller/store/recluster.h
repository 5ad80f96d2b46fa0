#pragma once

#include "base/cancel.h"
#include "controller/store/store.h"

/* Makes every signature again from its stored evidence, and groups them afresh. A cluster that
 * someone has edited keeps all its failures. Any other keeps its id with the most of its failures,
 * or comes to stand for the cluster that they joined. Returns {"failures", "signatures", "moved",
 * "clusters"}. */
json_t *store_recluster(Store *store, Cancel *cancel, GError **error);

/* Sets STALE if some signature is of another version. */
bool store_signatures_stale(Store *store, bool *stale, GError **error);
