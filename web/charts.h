/* Charts, as inline SVG. They take any width, and their text keeps its size. */
#pragma once

#include "controller/model/rates/rows.h"
#include "web/page.h"

/* Charts the RateRows over AXIS, which is BY_DAY or BY_COMMIT: one card for plain runs and one for
 * runs with stalls, where there are any. ROWS has the oldest first. */
void chart_rate_cards(Page *page, const GPtrArray *rows, Dimension axis);

typedef struct {
    const char *commit;
    const char *subject; /* May be NULL. */
    double probability;
} ProbabilityBar;

void chart_probabilities(Page *page, const ProbabilityBar *bars, size_t count);

/* A small bar for each of COUNTS, which are failures a day. */
void chart_sparkline(Page *page, const int64_t *counts, size_t days);

/* A small line of the rates in TREND. */
void chart_trend(Page *page, const RateTrend *trend);

/* A rate and its interval, on an axis from 0 to SCALE. */
void chart_interval(Page *page, Interval interval, double scale);
