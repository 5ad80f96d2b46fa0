/* Tables of rates and of runs. */
#pragma once

#include "controller/model/rates/rows.h"
#include "controller/store/run_details.h"
#include "web/page.h"

/* One table for TABLE's plain runs, and one for its runs with stalls. */
void part_rate_tables(Page *page, const RateTable *table);

/* The cards with STUDY's chart and its worst cells. */
void part_study(Page *page, const RateStudy *study);

/* RUNS has RunSummary items. */
void part_runs(Page *page, const GPtrArray *runs);
