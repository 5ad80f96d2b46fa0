/* A night's report is made once, when the night ends, and is then kept as it is. A night that was
 * killed is ended by the next command that reads a report or adds runs. */
#pragma once

#include "controller/model/night.h"
#include "controller/store/store.h"

/* Reviews trends, and makes and keeps the report. In a HURRY it reviews for only a few seconds. */
bool night_finish(Store *store, NightId id, bool hurry, GError **error);

/* Ends the nights whose commands have died. Call it before adding runs that are not theirs. */
bool night_end_killed(Store *store, GError **error);

/* The report on the night ID, or with 0 on the latest. PROJECT may be NULL. */
NightReport *night_report_read(Store *store, const char *project, NightId id, GError **error);
