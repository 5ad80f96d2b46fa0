/* What the scheduler would do with a length of time, worked out from the store. */
#pragma once

#include "controller/store/store.h"
#include "jobs/project/matrix.h"

typedef struct Forecast Forecast;

Forecast *forecast_new(Store *store);
void forecast_free(Forecast *forecast);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Forecast, forecast_free)

/* Adds a variant's Cells. NEEDS_BUILD says that its commit is new. */
bool forecast_add(Forecast *forecast, Variant variant, const GArray *cells, bool needs_build,
                  GError **error);

/* {"seconds", "slots", "builds", "builds_untimed", "build_seconds", "cells", "cells_untimed",
 * "covered", "first_runs_seconds", "runs", "rounds_to_cover",
 * "split": {"arch" | "config" | "test": [{"name", "share", "runs", "why"}]}} */
json_t *forecast_make(Forecast *forecast, Micros time, int slots);
