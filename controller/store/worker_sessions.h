/* Remote workers, and the results that they deliver. */
#pragma once

#include "controller/store/runs.h"

typedef struct {
    const char *instance;
    WorkerId worker;
    int slots;
    const unsigned *archs; /* For each engine. */
    bool builds;
    const char *state;
} SessionNote;

bool store_note_session(Store *store, const SessionNote *note, GError **error);

/* The number of the session's last result that is stored. */
bool store_last_result(Store *store, const char *instance, int64_t *number, GError **error);

typedef struct {
    int64_t number;
    RunRecord record;
    Recorded recorded;
} Delivery;

/* Stores DELIVERIES, and that the session's results numbered FIRST to LAST are dealt with: all of
 * that, or none. Gives [{number, run, keep}] for those of them whose files are wanted, those that
 * were stored before included. */
json_t *store_deliver(Store *store, const char *instance, GArray *deliveries, int64_t first,
                      int64_t last, GError **error);

/* [{name, state, slots, engines, builds, results, started, last_seen, flagged}], the latest first.
 * A worker that has been silent for longer than LEASE is "lost". */
json_t *store_worker_sessions(Store *store, Micros lease, GError **error);
