/* The queries behind a report. Each reads the search runs that finished at or after SINCE. */
#pragma once

#include "controller/model/night.h"
#include "controller/store/store.h"

typedef int64_t NightId;

/* 0 is an error. */
NightId store_begin_night(Store *store, Micros started, GError **error);
bool store_end_night(Store *store, NightId night, const NightCoverage *coverage, GError **error);

typedef struct {
    Micros started;
    Micros ended;            /* 0 if it is under way, or was killed. */
    NightCoverage *coverage; /* As it was at the end; NULL before. */
} StoredNight;
DECLARE_STRUCT_TYPE(StoredNight, stored_night)

/* All zero if there has been no night. */
StoredNight *store_last_night(Store *store, GError **error);

/* Old passes are kept only as a total for each day or night. If SINCE falls within such a total,
 * this gives the total's start, and otherwise SINCE. The counts below are exact from that moment.
 */
Micros store_night_start(Store *store, Micros since);

NightCoverage *store_night_coverage(Store *store, Micros since, GError **error);

typedef struct {
    ClusterId id;
    char *title;
    bool is_new; /* It is open, and had not failed on the branch before. */
    NightFailures failures;
} NightCluster;
DECLARE_STRUCT_TYPE(NightCluster, night_cluster)

/* A NightCluster for each that failed on a worker that is not flagged, the most frequent first. */
GPtrArray *store_night_clusters(Store *store, Micros since, GError **error);

/* A NightTest for each test that was planned or run, by name. */
GPtrArray *store_night_tests(Store *store, Micros since, GError **error);

/* Whether anything but a build has passed or failed. */
bool store_night_ran_a_test(Store *store, Micros since);

/* The names of the quarantined tests. */
GStrv store_quarantined_tests(Store *store, GError **error);
