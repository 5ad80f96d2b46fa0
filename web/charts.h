/* Charts, as inline SVG. They take any width, and their text keeps its size. */
#pragma once

#include "base/stats.h"
#include "web/page.h"

/* Those of ROWS that are of runs with stalls, or else of plain runs. */
json_t *rows_with_stalls(const json_t *rows, bool stalls);

/* A card for plain runs and one for those with stalls, where ROWS has any: the rate and its
 * interval over LABEL, which is "day" or "commit". The oldest row comes first. */
void chart_rate_cards(Page *page, const json_t *rows, const char *label);

/* A bar for each of CANDIDATES, which have "commit", "subject" and "probability". */
void chart_probabilities(Page *page, const json_t *candidates);

/* A small bar for each of COUNTS, which are failures a day. */
void chart_sparkline(Page *page, const json_t *counts);

/* A rate and its interval, on an axis from 0 to SCALE. */
void chart_interval(Page *page, Interval interval, double scale);
