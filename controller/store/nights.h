/* What a report is made of. Each reads the search runs that finished at or after SINCE. */
#pragma once

#include "base/clock.h"
#include "controller/store/store.h"

typedef int64_t NightId;

/* 0 is an error. */
NightId store_begin_night(Store *store, Micros started, GError **error);
bool store_end_night(Store *store, NightId night, const json_t *coverage, GError **error);

/* {"started", "ended", "coverage"} of the latest. Without one, all are null. */
json_t *store_last_night(Store *store, GError **error);

/* SINCE, or, if the passes around it have been folded, the start of the day or night that holds it.
 * The functions below are exact from such a moment. */
Micros store_night_start(Store *store, Micros since);

/* {"runs", "passed", "failed", "skipped", "infra_errors", "untested": [{"reason", "count", "cells":
 * a few of their names}]} */
json_t *store_night_coverage(Store *store, Micros since, GError **error);

/* The clusters that good workers saw, the most frequent first: [{"id", "title", "state", "ticket",
 * "count", "archs", "test": one of them, "tests": how many, "new", "quarantined": only there}]. */
json_t *store_night_clusters(Store *store, Micros since, GError **error);

/* [{"test", "runs": that tested, "seconds", "quarantined", "untested": a reason, "clusters":
 * [ids]}] */
json_t *store_night_tests(Store *store, Micros since, GError **error);

/* The names of the quarantined tests. */
GStrv store_quarantined_tests(Store *store, GError **error);
