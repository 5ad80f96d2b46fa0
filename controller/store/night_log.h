/* The record of each `farm run`, and its final report. */
#pragma once

#include "controller/model/night.h"
#include "controller/store/store.h"

/* ACTIVITY is the name of the command's folder, and may be NULL. 0 is an error. */
NightId store_begin_night(Store *store, Micros started, const char *activity, GError **error);

/* Ends REPORT's night, and keeps the report and its tests, unless that night has one already. */
bool store_end_night(Store *store, const NightReport *report, GError **error);

typedef struct {
    NightSummary summary; /* One that was killed counts as running until it has been ended. */
    char *activity;
    Micros last_run;     /* When the farm's latest run finished, or else when this night started. */
    Micros next_started; /* 0 for the latest night. */
    NightCoverage *coverage; /* As an earlier format kept it. May be NULL. */
} StoredNight;
DECLARE_STRUCT_TYPE(StoredNight, stored_night)

/* With 0, the latest, or all zero if there has been none. Any other that is missing is
 * ERROR_NOT_FOUND. */
StoredNight *store_night(Store *store, NightId night, GError **error);

/* The NightIds of those that have not been ended, and of the latest if it has no report. */
GArray *store_open_nights(Store *store, GError **error);

/* Sets REPORT to NULL if the night has none yet. */
bool store_night_report(Store *store, NightId night, NightReport **report, GError **error);
/* Its NightTests. ERROR_NOT_FOUND if they are no longer kept. */
GPtrArray *store_night_report_tests(Store *store, NightId night, GError **error);

typedef struct {
    GPtrArray *nights; /* NightSummary, the latest first. */
    int64_t total;
} NightList;
DECLARE_STRUCT_TYPE(NightList, night_list)

/* A LIMIT of -1 gives all. */
NightList *store_list_nights(Store *store, int64_t offset, int64_t limit, GError **error);
