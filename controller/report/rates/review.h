/* A review runs the analysis and stores its result: which workers are flagged, and which clusters
 * have become more frequent or have stopped. */
#pragma once

#include "base/cancel.h"
#include "controller/run/farm.h"

#define REVIEW_TIME (3 * SECOND)

/* Reviews what has changed, for at most TIME: the clusters with new failures first. */
bool rates_review_for(Store *store, Micros time, GError **error);

/* The same for REVIEW_TIME. */
bool rates_review(Store *store, GError **error);

/* Reviews clusters for a few hundredths of a second, and gives how many are left; -1 on error. */
int64_t rates_review_briefly(Store *store, GError **error);

/* Gives the clusters whose failures were just moved their trends again. The edit stands whether or
 * not this works, and the next review does whatever it leaves. */
void rates_review_after_edit(Store *store);

/* Reviews each cluster about once an hour. */
bool rates_task(Farm *farm, Cancel *cancel, GError **error);
