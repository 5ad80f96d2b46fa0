/* Tables of rates and of runs. */
#pragma once

#include "controller/model/rates/rows.h"
#include "controller/store/run_details.h"
#include "web/page.h"

/* FILTERS, here and below, are those that chose the rows, as rate_filters_of() gives them. Each
 * row's link keeps them. */

/* One table for TABLE's plain runs, and one for its runs with stalls, each of at most LIMIT rows.
 */
void part_rate_tables(Page *page, const RateTable *table, guint limit, const json_t *filters);

/* The cards with STUDY's chart and its worst cells. */
void part_study(Page *page, const RateStudy *study, const json_t *filters);

#define RUN_ORDER_HINT "Search runs first, and then the latest."

enum {
    RUNS_ON_A_CARD = 8
};

/* RUNS has RunSummary items. */
void part_runs(Page *page, const GPtrArray *runs);

/* A card with the start of a list of runs, which leads to the rest. */
void part_runs_card(Page *page, const char *title, const RunList *list, const json_t *filters);
