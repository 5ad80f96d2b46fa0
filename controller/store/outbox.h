/* Alerts that are yet to be delivered. Each channel has its own queue. */
#pragma once

#include "base/clock.h"
#include "controller/store/store.h"

/* Queues the alerts of KINDS, a JSON array, that have come since the last call. The first call for
 * a channel queues none: setting one up should not replay the past. */
bool store_outbox_fill(Store *store, const char *channel, const json_t *kinds, GError **error);

/* The queue, the soonest due first: [{"alert", "attempts", "next_try", "event", "time", "detail",
 * "cluster": {"id", "title", "count", "archs"}}]. */
json_t *store_outbox(Store *store, const char *channel, GError **error);

bool store_outbox_remove(Store *store, const char *channel, int64_t alert, GError **error);
bool store_outbox_postpone(Store *store, const char *channel, int64_t alert, Micros until,
                           GError **error);
