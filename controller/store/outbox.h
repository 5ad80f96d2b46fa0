/* Alerts that are yet to be delivered. Each channel has its own queue. */
#pragma once

#include "controller/model/news.h"
#include "controller/store/store.h"

typedef struct {
    ClusterId id;
    char *title;
    int64_t count;
    unsigned archs; /* A bit for each. */
} AlertCluster;
DECLARE_STRUCT_TYPE(AlertCluster, alert_cluster)

typedef struct {
    int64_t id;
    NewsKind kind;
    Micros time;
    char *detail;
    AlertCluster cluster;

    /* These two are for one channel, and are not in JSON. */
    int64_t attempts;
    Micros next_try;
} QueuedAlert;
DECLARE_STRUCT_TYPE(QueuedAlert, queued_alert)

/* Queues the alerts that have come since the last call, if KINDS has the bit of their NewsKind. The
 * first call for a channel queues none: setting one up should not replay the past. */
bool store_outbox_fill(Store *store, const char *channel, unsigned kinds, GError **error);

/* The QueuedAlerts, the soonest due first. */
GPtrArray *store_outbox(Store *store, const char *channel, GError **error);

bool store_outbox_remove(Store *store, const char *channel, int64_t alert, GError **error);
bool store_outbox_postpone(Store *store, const char *channel, int64_t alert, Micros until,
                           GError **error);
