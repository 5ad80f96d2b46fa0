/* The trend of one row of a table of rates. */
#pragma once

#include "controller/model/rates/rows.h"
#include "controller/model/rates/samples.h"

/* SAMPLES are the row's own runs, all marked as plain. Changes are found as findings are, cell by
 * cell, but with no correction for the number of rows. */
RateTrend *row_trend_new(RateSamples *samples);
