/* Puts a NightReport together from the store. */
#pragma once

#include "controller/model/night.h"
#include "controller/store/store.h"

enum {
    NIGHT_LAST_RUN = -1 /* For SINCE: the start of the latest `farm run`. */
};

/* Covers everything since SINCE. PROJECT may be NULL. */
NightReport *night_report_read(Store *store, const char *project, Micros since, GError **error);

/* Sets REPORT's tests, unless they are set. */
bool night_report_read_tests(Store *store, NightReport *report, GError **error);
