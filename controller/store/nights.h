/* The queries behind a report. Each reads the search runs that finished from SINCE up to UNTIL. */
#pragma once

#include "controller/model/night.h"
#include "controller/store/store.h"

#define UNTIL_NOW G_MAXINT64

/* Old passes are kept only as a total for each day or night. If SINCE falls within such a total,
 * this gives the total's start, and otherwise SINCE. The counts below are exact from that moment.
 */
Micros store_night_start(Store *store, Micros since);

/* The store knows only why cells are untested now, so they are listed only with UNTIL_NOW. */
NightCoverage *store_night_coverage(Store *store, Micros since, Micros until, GError **error);

typedef struct {
    ClusterId id;
    char *title;
    bool is_new; /* It is open, and had not failed on the branch before. */
    NightFailures failures;
} NightCluster;
DECLARE_STRUCT_TYPE(NightCluster, night_cluster)

/* A NightCluster for each that failed on a worker that is not flagged, the most frequent first. */
GPtrArray *store_night_clusters(Store *store, Micros since, Micros until, GError **error);

/* A NightTest for each test that was planned or run, by name. */
GPtrArray *store_night_tests(Store *store, Micros since, GError **error);

/* Whether anything but a build has passed or failed. */
bool store_night_ran_a_test(Store *store, Micros since);

/* The names of the quarantined tests. */
GStrv store_quarantined_tests(Store *store, GError **error);
