/* Tables of rates. */
#pragma once

#include "controller/model/rates/rows.h"
#include "web/page.h"

/* One table for TABLE's plain runs, and one for its runs with stalls. */
void part_rate_tables(Page *page, const RateTable *table);

/* The cards with STUDY's chart and its worst cells. */
void part_study(Page *page, const RateStudy *study);
