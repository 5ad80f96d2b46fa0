/* Puts a NightReport together from what the store holds now. */
#pragma once

#include "controller/model/night.h"
#include "controller/store/store.h"

typedef struct {
    Micros since;
    Micros until;        /* Of its runs; or UNTIL_NOW. */
    Micros alerts_until; /* A night's last reviews come after its last run. */
} ReportSpan;

/* It is of no night, and has no project. */
NightReport *night_report_gather(Store *store, ReportSpan span, GError **error);

/* Covers everything since SINCE. PROJECT may be NULL. */
NightReport *night_report_since(Store *store, const char *project, Micros since, GError **error);

/* Sets REPORT's tests, unless they are set. */
bool night_report_read_tests(Store *store, NightReport *report, GError **error);
