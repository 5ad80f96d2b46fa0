/* What the scheduler would do with a length of time, worked out from the store. */
#pragma once

#include "base/struct_type.h"
#include "controller/store/store.h"
#include "jobs/project/matrix.h"

/* Why some cells get more time than others, or less. */
typedef enum {
    FORECAST_NEVER_RUN,
    FORECAST_RECENT_CLUSTERS,
    FORECAST_NEEDS_EVIDENCE,
    FORECAST_MOSTLY_FAILS,
    FORECAST_QUARANTINED,
    FORECAST_WEIGHTED,
    FORECAST_REASON_COUNT,
} ForecastReason;

const char *forecast_reason_name(ForecastReason reason);

/* What the cells of one architecture, config or test would get. */
typedef struct {
    char *name;
    double share; /* Of the time, from 0 to 1. */
    int64_t runs;
    unsigned reasons; /* A bit for each ForecastReason. */
} ForecastRow;

/* Each is a list of the ForecastRows with the greatest shares, greatest first. */
typedef struct {
    GPtrArray *arch;
    GPtrArray *config;
    GPtrArray *test;
} ForecastSplit;

typedef struct {
    double seconds;
    int slots;
    int builds;         /* That must be made first. */
    int builds_untimed; /* Those of them that have never been timed, and so count as no time. */
    double build_seconds;
    int64_t cells;
    int64_t cells_untimed;
    int64_t covered;           /* The cells that would run at least once. */
    double first_runs_seconds; /* To run every cell once. */
    int64_t runs;
    /* How many searches of this length run every cell once; 0 if the builds leave no time. */
    int64_t rounds_to_cover;
    ForecastSplit split;
} Forecast;
DECLARE_STRUCT_TYPE(Forecast, forecast)

/* Gathers the cells that a forecast is for. */
typedef struct Forecaster Forecaster;

Forecaster *forecaster_new(Store *store);
void forecaster_free(Forecaster *forecaster);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Forecaster, forecaster_free)

/* Adds a variant's Cells. NEEDS_BUILD says that its commit is new. */
bool forecaster_add(Forecaster *forecaster, Variant variant, const GArray *cells, bool needs_build,
                    GError **error);

Forecast *forecaster_predict(Forecaster *forecaster, Micros time, int slots);
