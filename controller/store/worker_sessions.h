/* The workers, and the results that remote ones deliver. A worker session is the life of one `farm
 * worker` process. */
#pragma once

#include "controller/store/runs.h"
#include "workers/remote/sync.h"

/* Stored by name. */
typedef enum {
    WORKER_WORKING,
    WORKER_IDLE,
    WORKER_DRAINING,
    WORKER_LEFT,
    WORKER_LOST, /* Never stored: it has been silent for longer than a lease lasts. */
    WORKER_STATE_COUNT,
} WorkerState;

const char *worker_state_name(WorkerState state);

typedef struct {
    unsigned archs[ENGINE_COUNT]; /* For each engine, a bit for each architecture that it offers. */
} WorkerEngines;

typedef struct {
    const char *instance;
    WorkerId worker;
    int slots;
    WorkerEngines engines;
    bool builds;
    WorkerState state;
} WorkerHeartbeat;

/* Records that the worker was heard from just now, and starts its session if that is new. */
bool store_worker_heartbeat(Store *store, const WorkerHeartbeat *heartbeat, GError **error);

/* The number of the session's last result that is stored. */
bool store_last_result(Store *store, const char *instance, int64_t *number, GError **error);

typedef struct {
    int64_t number;
    RunRecord record;
    Recorded recorded;
} DeliveredResult;

/* In one transaction, stores DELIVERIES (DeliveredResult) and marks the session's results up to
 * number LAST as received. Gives the WantedFiles of the results from number FIRST on. Those include
 * results that were stored earlier, in case the worker never got that answer. */
GPtrArray *store_deliver(Store *store, const char *instance, GArray *deliveries, int64_t first,
                         int64_t last, GError **error);

typedef struct {
    char *name;
    WorkerState state;
    int slots;
    WorkerEngines engines;
    bool builds;
    int64_t results;
    Micros started;
    Micros last_seen;
    char *flagged; /* Why its runs are kept out of the rates; NULL if they are not. */
} WorkerSession;
DECLARE_STRUCT_TYPE(WorkerSession, worker_session)

/* The last week's WorkerSessions: those that are alive first, and then the latest first. */
GPtrArray *store_worker_sessions(Store *store, GError **error);

typedef struct {
    char *worker;
    char *flag;     /* Why its runs are kept out of the rates; NULL if they are not. */
    char *last_day; /* The date of its last run; NULL if it has had none. */
    int64_t runs;   /* Without stalls. */
    int64_t failed;
    int64_t stalled_runs;
    int64_t stalled_failed;
} WorkerTotals;
DECLARE_STRUCT_TYPE(WorkerTotals, worker_totals)

/* One page of WorkerTotals, counted from FIRST_DAY. Flagged workers come first. */
GPtrArray *store_worker_totals(Store *store, int first_day, int page, GError **error);
