/* Keeps verdicts current: which workers are flagged, and which clusters rose or stopped. */
#pragma once

#include "base/cancel.h"
#include "controller/farm.h"

/* Reviews what has changed, for at most a few seconds: the clusters with new failures first. */
bool rates_review(Store *store, GError **error);

/* Reviews each cluster about once an hour. */
bool rates_chore(Farm *farm, Cancel *cancel, GError **error);
