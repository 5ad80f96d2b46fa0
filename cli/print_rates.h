#pragma once

#include "controller/model/rates/rows.h"

/* One table for the RateRows of plain runs and one for those with stalls, each of at most LIMIT
 * rows. BY has a bit for each Dimension that gets a column. */
void print_rate_rows(const GPtrArray *rows, unsigned by, size_t limit, const char *rest);

/* The "Rates" section of `farm show`. */
void print_cluster_rates(ClusterId cluster, const RateStudy *study);
